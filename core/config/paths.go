package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"example.com/orchestrator/core/text"
)

// path is made absolute. An empty one undoes what [defaults] set.
func path() form[string] { return textual("path", (*loader).resolve) }

// program is a path, or a bare name that is left for PATH to find.
func program() form[string] {
	return textual("program", func(l *loader, s string) (string, error) {
		if strings.ContainsAny(s, `/\`) {
			return l.resolve(s)
		}
		return strings.TrimSpace(s), checkPath(s)
	})
}

// runPath stays relative, since a step may move the run to another folder.
func runPath() form[string] {
	return textual("path", func(_ *loader, s string) (string, error) {
		if err := checkPath(s); err != nil {
			return "", err
		}
		if isAbsolute(s) {
			return s, nil
		}
		return expandHome(strings.ReplaceAll(strings.TrimSpace(s), `\`, "/"))
	})
}

func checkPath(s string) error {
	if strings.ContainsFunc(s, unicode.IsControl) {
		return errors.New(`this path holds a tab or a line break, which is what \t and \n mean between double quotes; use single quotes or forward slashes`)
	}
	if strings.HasPrefix(s, "$") || strings.HasPrefix(s, "%") && strings.Count(s, "%") > 1 {
		return fmt.Errorf("variables are not filled in a path; write ~ for the home folder, or the path in full, not %s", text.TOMLString(s))
	}
	if len(s) > 1 && s[0] == '\\' && s[1] != '\\' {
		return errors.New(`this path starts with one backslash; add the drive or, for a share, write '\\server\share' in single quotes`)
	}
	return nil
}

func (l *loader) resolve(written string) (string, error) {
	s := strings.TrimSpace(written)
	if resolved, ok := l.paths[s]; ok || s == "" {
		return resolved, nil
	}
	if err := checkPath(s); err != nil {
		return "", err
	}
	resolved := s
	switch {
	case filepath.IsAbs(s):
		resolved = filepath.Clean(s)
	case !isAbsolute(s):
		var err error
		if resolved, err = expandHome(strings.ReplaceAll(s, `\`, "/")); err != nil {
			return "", err
		}
		if !filepath.IsAbs(resolved) {
			resolved = filepath.Join(l.out.Dir, resolved)
		}
	}
	l.paths[s] = resolved
	return resolved, nil
}

// isAbsolute knows both systems' paths: in a fleet one file serves both, and
// the other system's must be left as they are.
func isAbsolute(s string) bool {
	return strings.HasPrefix(s, "/") || strings.HasPrefix(s, `\\`) || len(s) > 2 && s[1] == ':' && (s[2] == '\\' || s[2] == '/')
}

func expandHome(s string) (string, error) {
	rest, ok := strings.CutPrefix(s, "~")
	if !ok {
		return s, nil
	}
	if rest != "" && rest[0] != '/' && rest[0] != '\\' {
		return "", fmt.Errorf("~ stands only for your own home folder; write ~/%s, or the path in full", rest)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("~ has no meaning here (%w); write the path in full", err)
	}
	return filepath.Join(home, rest), nil
}

// name records a file that the configuration depends on.
func (l *loader) name(path string) {
	if l.named[path] {
		return
	}
	l.named[path] = true
	l.out.Named = append(l.out.Named, path)
	if l.options.Naming != nil {
		l.options.Naming(path)
	}
}

// namedFile is a file that the configuration names, read once however many
// jobs name it.
type namedFile struct {
	path, text string
	// json is set, and shared, once the text has been found to be JSON.
	json json.RawMessage
	err  error
}

// contents reads the file at a path, and shows the path with a digest.
func contents(isJSON bool) form[namedFile] {
	where := path()
	return form[namedFile]{where.label, where.schema, func(l *loader, n *node) (namedFile, bool) {
		path, ok := where.read(l, n)
		if path == "" {
			return namedFile{}, ok
		}
		f, known := l.files[path]
		if !known {
			f.path = path
			f.text, f.err = readNamed(path)
			l.name(path)
			fmt.Fprintf(l.digest, "\x00%s", f.text)
		}
		if isJSON && f.err == nil && f.json == nil {
			f.json, f.err = asJSON(f.text)
		}
		if l.files[path] = f; f.err != nil {
			l.at(n, "%s: %v", path, f.err)
		}
		return f, f.err == nil
	}, func(f namedFile) string {
		if f.text == "" {
			return quoteIfSet(f.path)
		}
		return text.TOMLString(f.path) + " # " + fingerprint(f.text)
	}}
}

func readNamed(path string) (string, error) {
	s, err := text.ReadOrdinary(path, MaxTextSize)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errors.New("there is no such file; create it, or correct the path, which starts from the configuration's folder")
	}
	if err == nil && strings.TrimSpace(s) == "" {
		err = errors.New("the file is empty; fill it in, or remove the key")
	}
	return s, cause(err)
}

func asJSON(s string) (json.RawMessage, error) {
	var raw json.RawMessage
	err := json.Unmarshal([]byte(s), &raw)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d is not valid JSON: %w", 1+strings.Count(s[:max(syntax.Offset-1, 0)], "\n"), err)
	}
	if err == nil && raw[0] != '{' {
		return nil, errors.New("the file must hold a JSON object, between { and }")
	}
	return raw, err
}
