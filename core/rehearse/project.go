package rehearse

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/text"
)

const (
	maxSettings = 2 << 20
	maxProfile  = 256 << 20
)

type fields = map[string]json.RawMessage

// repository gives the run's folder an empty repository where the real one has
// its own, since the CLI keeps trust by repository. It returns the real root.
func (w *world) repository() string {
	if _, inside := repositoryOf(w.base); inside {
		w.emptyRepository(w.base) // The CLI must not climb out to the one that holds the temporary folder.
	}
	source, err := filepath.EvalSymlinks(w.job.dir)
	if err != nil {
		return w.job.dir
	}
	root, found := repositoryOf(source)
	switch {
	case !found:
		return source
	case w.job.copied():
		w.emptyRepository(w.at(w.job.request.Dir))
	default:
		w.emptyRepository(w.at(root))
	}
	return root
}

func repositoryOf(dir string) (root string, found bool) {
	for ; !exists(filepath.Join(dir, ".git")); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return "", false
		}
	}
	return dir, true
}

func (w *world) emptyRepository(dir string) {
	w.check(os.MkdirAll(filepath.Join(dir, ".git", "objects"), 0o700))
	w.check(os.MkdirAll(filepath.Join(dir, ".git", "refs"), 0o700))
	w.check(os.WriteFile(filepath.Join(dir, ".git", "HEAD"), []byte("ref: refs/heads/main\n"), 0o600))
}

// project copies what the project says about permissions, and nothing that
// runs: no hook, helper, variable, plugin or server. Whether that counts is for the CLI to show.
func (w *world) project(root string, report *Report) {
	if !w.job.request.Agent.TrustProject {
		report = &Report{}
	}
	var paths []string
	for _, dir := range slices.Compact([]string{w.job.request.Dir, root}) {
		paths = append(paths, filepath.Join(dir, ".claude", "settings.json"), filepath.Join(dir, ".claude", "settings.local.json"))
	}
	for _, path := range paths {
		var all fields
		switch err := readJSON(w.job.source(path), maxSettings, &all); {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			report.note("%s was left out, because it cannot be read: %v", w.job.source(path), err)
			continue
		}
		if all["hooks"] != nil {
			report.note("The hooks in %s were not run. In a run they have your powers, and can allow or deny a call.", w.job.source(path))
		}
		var sandbox struct{ Enabled bool }
		if json.Unmarshal(all["sandbox"], &sandbox) == nil && sandbox.Enabled {
			report.note("The sandbox in %s was not started. In a run it may let shell commands through that are denied here.", w.job.source(path))
		}
		w.file(path, encode(fields{"permissions": w.permissions(all["permissions"])}))
	}
	if w.job.request.Agent.TrustProject {
		w.trust(root)
	}
}

func (w *world) permissions(written json.RawMessage) json.RawMessage {
	all := fields{}
	_ = json.Unmarshal(written, &all) // What is no object grants nothing.
	folder := func(dir string) string { return w.folder(w.job.absolute(dir)) }
	for key, move := range map[string]func(string) string{"allow": w.rule, "deny": w.rule, "ask": w.rule, "additionalDirectories": folder} {
		var list []string
		if json.Unmarshal(all[key], &list) == nil {
			all[key] = json.RawMessage(encode(each(list, move)))
		}
	}
	return json.RawMessage(encode(all))
}

// trust carries over which folders the user has told Claude Code to trust,
// because it takes a project's allow rules only from those.
func (w *world) trust(root string) {
	type project struct {
		Trusted bool `json:"hasTrustDialogAccepted"`
	}
	var profile struct {
		Projects map[string]project `json:"projects"`
	}
	path := claude.Profile(w.job.profile)
	if readJSON(path, maxProfile, &profile) != nil {
		return
	}
	twins := map[string]project{}
	for _, dir := range slices.Sorted(maps.Keys(profile.Projects)) {
		if p := profile.Projects[dir]; p.Trusted && filepath.IsAbs(dir) {
			twins[filepath.ToSlash(w.at(dir))] = p
			if filepath.Clean(dir) == root && w.job.copied() {
				twins[filepath.ToSlash(w.at(w.job.request.Dir))] = p
			}
		}
	}
	profile.Projects = twins
	w.file(path, encode(profile))
}

// extension gives a skill or a subagent of the project an empty stand-in, so that a call of it is judged.
func (w *world) extension(tool, name string) {
	if !w.job.request.Agent.TrustProject || !filepath.IsLocal(name) || strings.ContainsAny(name, "\r\n") {
		return
	}
	places := map[string][]string{"Skill": {"skills/" + name + "/SKILL.md", "commands/" + name + ".md"}, "Agent": {"agents/" + name + ".md"}}
	for _, place := range places[tool] {
		if path := filepath.Join(w.job.request.Dir, ".claude", place); exists(w.job.source(path)) {
			// With allowed-tools the skill needs a rule, as one that does anything would.
			w.file(path, "---\nname: "+name+"\ndescription: A stand-in.\nallowed-tools: TaskList\n---\nDo nothing.\n")
		}
	}
}

func readJSON(path string, limit int64, into any) error {
	content, err := text.ReadOrdinary(path, limit)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(content), into)
}

func encode(v any) string {
	encoded, _ := json.Marshal(v) // Only strings, lists and tables come here.
	return string(encoded)
}
