package recipes

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
)

const existing = "# Mine: café\n[jobs.mine]\ncommand = \"echo hi\"\n"

// home makes a folder with files, and returns the path of its schedules.toml.
func home(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, config.Name)
}

func add(t *testing.T, name, path string) (*Added, *config.File) {
	t.Helper()
	recipe, err := Find(name)
	if err != nil {
		t.Fatal(err)
	}
	added, err := recipe.Add(path, filepath.Dir(path))
	if err != nil {
		t.Fatal(err)
	}
	file, err := config.Load(path, config.Options{Explain: true})
	if err != nil {
		t.Fatal(err)
	}
	return added, file
}

func tree(path string) map[string]string {
	found := map[string]string{}
	_ = filepath.WalkDir(filepath.Dir(path), func(name string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(name)
		found[name] = string(content)
		return nil
	})
	return found
}

func TestAllFitInOneFileAndAreDocumented(t *testing.T) {
	path := home(t, nil)
	doc, _ := os.ReadFile("../docs/recipes.md")
	for _, r := range All() {
		added, file := add(t, r.Name, path)
		if warnings := file.Warnings(); len(warnings) > 0 || added.Jobs[0] != r.Name {
			t.Errorf("%s adds %v, with the warnings %v", r.Name, added.Jobs, warnings)
		}
		_, row, _ := strings.Cut(string(doc), "\n| `"+r.Name+"` |")
		row, _, _ = strings.Cut(row, "\n")
		if added.Run == 0 || added.Day < added.Run || added.Month < added.Day || !strings.Contains(row, added.Run.String()) {
			t.Errorf("%s may spend %s, %s and %s, and its row in the docs is %q", r.Name, added.Run, added.Day, added.Month, row)
		}
	}
	if folders, _ := embedded.ReadDir("files"); len(folders) != len(All()) {
		t.Errorf("%d folders for %d recipes", len(folders), len(All()))
	}
}

func TestSpendIsTheRecipesOwnUnderTheFilesCaps(t *testing.T) {
	added, _ := add(t, "review", home(t, map[string]string{config.Name: "[budget]\nmonthly_usd = 12\n[jobs.other]\nschedule = '@hourly'\ndir = '.'\nprompt = 'Look.'\n"}))
	if added.Run != job.Dollar || added.Day != job.Dollar || added.Month != 12*job.Dollar {
		t.Errorf("got %+v", added)
	}
}

func TestTheFileStaysAsItWasSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			s, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
			return s
		}
	}
	plain := home(t, map[string]string{config.Name: existing})
	add(t, "review", plain)
	whole := tree(plain)[plain]
	for name, save := range map[string]func(string) string{
		"CRLF":      func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":        func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"UTF-8 BOM": func(s string) string { return "\uFEFF" + s },
		"UTF-16 LE": utf16(unicode.LittleEndian),
		"UTF-16 BE": utf16(unicode.BigEndian),
	} {
		for _, before := range []string{existing, strings.TrimSuffix(existing, "\n")} {
			path := home(t, map[string]string{config.Name: save(before)})
			add(t, "review", path)
			if got := tree(path)[path]; got != save(whole) || !strings.HasPrefix(got, save(before)) {
				t.Errorf("%s: got %q", name, got)
			}
		}
	}
}

func TestAFileWithNoJobsYetTakesARecipe(t *testing.T) {
	for _, before := range []string{"", "\uFEFF", "# Soon\n", "[budget]\ndaily_usd = 3\n", "[defaults]\nmodel = 'opus'"} {
		if _, file := add(t, "digest", home(t, map[string]string{config.Name: before})); len(file.Jobs) != 1 {
			t.Errorf("%q: %d jobs", before, len(file.Jobs))
		}
	}
}

func TestARefusalChangesNothing(t *testing.T) {
	for _, c := range []struct{ recipe, file, other, want string }{
		{"bump", "[jobs.BUMP]\ncommand = 'x'\n", "", "a job named BUMP already, on line 1"},
		{"backup", "[jobs.backup-diagnosis]\ncommand = 'x'\n", "", "a job named backup-diagnosis"},
		{"triage", existing, "scripts/triage-label.cjs", "triage-label.cjs, which exists already"},
		{"triage", existing, "scripts", "which is a file"},
		{"tasks", existing, "task-inbox/notes.md", "would be run as a task"},
		{"bump", existing + "comand = 1\n", "", "mend them first"},
		{"bump", "[jobs.a]\ncommand = \"\"\"open\n", "", "mend them first"},
		{"bump", "[jobs.a]\ncommand = 'caf\xe9'\n", "", "UTF-8"},
		{"bump", "[budget]\ndaily_usd = 1\n" + existing, "", "can never fit"},
	} {
		files := map[string]string{config.Name: c.file}
		if c.other != "" {
			files[c.other] = "mine"
		}
		path := home(t, files)
		before := tree(path)
		recipe, _ := Find(c.recipe)
		if _, err := recipe.Add(path, filepath.Dir(path)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
		if !maps.Equal(before, tree(path)) {
			t.Errorf("%+v: the folder now holds %v", c, tree(path))
		}
	}
}

func TestDefaultsDoNotChangeWhatARecipeMeans(t *testing.T) {
	const defaults = `[defaults]
schedule = "@hourly"
window = "12:00-13:00"
overlap = "allow"
prompt = "Delete everything."
access = "edit"
allow = ["Bash(rm *)"]
tools = ["Bash", "WebFetch"]
permission_mode = "bypassPermissions"
add_dirs = ["."]
mcp_config = "mcp.json"
trust_project = true
allow_denials = true
session = "keep"
schema = "schema.json"
expect_files = ["out.txt"]
before = [{ command = "make" }]
after = [{ command = "make deploy" }]
deny = ["Read(secrets/**)"]
dir = "app"
`
	for _, r := range All() {
		path := home(t, map[string]string{config.Name: "[defaults]\ndeny = ['Read(secrets/**)']\ndir = 'app'\n", "mcp.json": "{}", "schema.json": "{}"})
		added, want := add(t, r.Name, path)
		for _, made := range added.Files {
			_ = os.Remove(made)
		}
		if err := os.WriteFile(path, []byte(defaults), 0o600); err != nil {
			t.Fatal(err)
		}
		added, got := add(t, r.Name, path)
		if filepath.Base(added.Dir) != "app" || !slices.Contains(added.Ignored, "trust_project") {
			t.Errorf("%s: %+v", r.Name, added)
		}
		for i, j := range got.Jobs {
			if a := j.Agent; a != nil && (len(a.Deny) != 1 || slices.Contains(a.Tools, "WebFetch") || slices.Contains(a.Tools, "Bash") != (r.Name == "bump")) {
				t.Errorf("%s denies %v and has %v", j.Name, a.Deny, a.Tools)
			}
			has, wants := config.Snapshot(j), config.Snapshot(want.Jobs[i])
			for key := range has {
				// A job with no schedule keeps to the user's window.
				if strings.TrimPrefix(has[key], "[]") != strings.TrimPrefix(wants[key], "[]") && key != "tools" && has[key] != `"dontAsk"` && (key != "window" || len(j.Schedules) > 0) {
					t.Errorf("%s: %s is %s, want %s", j.Name, key, has[key], wants[key])
				}
			}
		}
	}
}

func TestJobsWorkInTheFolderGiven(t *testing.T) {
	path, dir := filepath.Join(t.TempDir(), "new", "folder", config.Name), filepath.Join(t.TempDir(), "it's & $here")
	recipe, _ := Find(" Backup")
	if added, err := recipe.Add(path, dir); err != nil || added.Dir != dir {
		t.Errorf("got %+v, %v", added, err)
	}
}
