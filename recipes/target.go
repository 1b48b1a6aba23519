package recipes

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/text"
)

// target is the schedules.toml that a recipe goes into.
type target struct {
	path   string
	exists bool
	// raw is the file as it is saved, and text as it is read.
	raw  []byte
	text string
}

func openTarget(path string) (*target, error) {
	t := &target{path: path}
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return t, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	var raw bytes.Buffer
	if t.text, err = text.Read(io.TeeReader(f, &raw), config.MaxFileSize); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	t.exists, t.raw = true, raw.Bytes()
	return t, nil
}

// broken returns what is wrong with the file as it is, or nil.
func (t *target) broken() error {
	if _, err := config.Parse(t.path, t.text, config.Options{}); err != nil {
		return fmt.Errorf("the file has errors; mend them first:\n%v", err.Error())
	}
	return nil
}

// lead is what goes between the file and a recipe.
func (t *target) lead() string {
	switch {
	case strings.TrimSpace(t.text) == "":
		return preamble + "\n"
	case strings.HasSuffix(t.text, "\n\n"):
		return ""
	case strings.HasSuffix(t.text, "\n"):
		return "\n"
	}
	return "\n\n"
}

// encode writes text in the file's encoding, which only a byte order mark can change.
func (t *target) encode(s string) []byte {
	for mark, order := range map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian} {
		if bytes.HasPrefix(t.raw, []byte(mark)) {
			s, _ = unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(s) // All text has a UTF-16 form.
		}
	}
	return []byte(s)
}

// lineEnding is the one that most of the file's lines have.
func (t *target) lineEnding() string {
	count := func(s string) int { return bytes.Count(t.raw, t.encode(s)) }
	switch both := count("\r\n"); {
	case 2*both > count("\n"):
		return "\r\n"
	case count("\r")-both > count("\n"):
		return "\r"
	}
	return "\n"
}

// append writes in place, which keeps the file's bytes, permissions and links.
func (t *target) append(addition string) error {
	if !t.exists {
		return create(t.path, addition)
	}
	f, err := os.OpenFile(t.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if now, err := os.ReadFile(t.path); err != nil || !bytes.Equal(now, t.raw) {
		return fmt.Errorf("%s was saved by something else just now; try again", t.path)
	}
	_, err = f.Write(t.encode(strings.ReplaceAll(addition, "\n", t.lineEnding())))
	if err = errors.Join(err, f.Sync()); err != nil {
		return errors.Join(err, os.Truncate(t.path, int64(len(t.raw))))
	}
	return nil
}
