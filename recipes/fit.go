package recipes

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"example.com/orchestrator/core/config/document"
	"example.com/orchestrator/core/text"
)

// optOuts are the keys by which [defaults] would change when a recipe's job
// starts, what it may do or what counts as done, with the values that undo that.
// The rest, such as env, deny, billing and timezone, are the user's to set for every job.
var optOuts = []struct {
	key, value string
	agent      bool
}{
	{"schedule", "[]", false}, {"inbox", `""`, false}, {"follows", `""`, false}, {"overlap", `"skip"`, false},
	{"before", "[]", false}, {"after", "[]", false},
	{"access", `"read"`, true}, {"allow", "[]", true}, {"tools", "", true}, {"permission_mode", `"dontAsk"`, true},
	{"add_dirs", "[]", true}, {"mcp_config", `""`, true}, {"trust_project", "false", true}, {"allow_denials", "false", true},
	{"session", `"fresh"`, true}, {"schema", `""`, true}, {"expect_files", "[]", true},
}

// fitting is what a recipe's text is adjusted to.
type fitting struct {
	// home is the folder of the file, and dir the one that the jobs work in.
	home, dir string
	defaults  *document.Node
	// anyHour takes the jobs out of the window in [defaults].
	anyHour bool
}

// fit returns the recipe's jobs as they are to be written, and the keys of [defaults] that they do without.
func (f fitting) fit(source string, beside []file) (fitted string, ignored []string) {
	switch here := "dir = \".\"\n"; {
	case f.defaults.Get("dir") != nil:
		source = strings.ReplaceAll(source, here, "")
	case f.dir != f.home:
		source = strings.ReplaceAll(source, here, "dir = "+text.TOMLString(filepath.ToSlash(f.dir))+"\n")
	}
	// A command starts in the run's folder, which may be a worktree, so it needs a script's whole path.
	for _, side := range beside {
		source = strings.ReplaceAll(source, `"./`+side.name+`"`, text.TOMLString(filepath.ToSlash(filepath.Join(f.home, side.name))))
	}
	root, _ := document.Parse(source)
	for _, table := range root.Get("jobs").Items {
		var lines string
		for key, value := range f.undo(table) {
			lines += fmt.Sprintf("%s = %s # not the one in [defaults]\n", key, value)
			if !slices.Contains(ignored, key) {
				ignored = append(ignored, key)
			}
		}
		header := "[jobs." + table.Key + "]\n"
		source = strings.Replace(source, header, header+lines, 1)
	}
	return source, ignored
}

// undo yields the keys that a job needs so that [defaults] leaves its meaning alone.
func (f fitting) undo(table *document.Node) func(yield func(key, value string) bool) {
	return func(yield func(key, value string) bool) {
		for _, o := range optOuts {
			if f.defaults.Get(o.key) == nil || table.Get(o.key) != nil || o.agent && table.Get("command") != nil {
				continue
			}
			if o.key == "tools" {
				o.value = impliedTools(table)
			}
			if !yield(o.key, o.value) {
				return
			}
		}
		if f.anyHour && table.Get("schedule") != nil {
			yield("window", `"none"`)
		}
	}
}

// impliedTools spells out the tools of access and allow, since tools has no value for "unset".
func impliedTools(table *document.Node) string {
	tools := `"Read", "Grep", "Glob"`
	if access := table.Get("access"); access != nil && access.Text == "edit" {
		tools += `, "Edit", "Write"`
	}
	if table.Get("allow") != nil {
		tools += `, "Bash"`
	}
	return "[" + tools + "]"
}
