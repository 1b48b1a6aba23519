// Package recipes holds ready-made jobs, and adds them to a schedules.toml.
//
// A recipe is a folder under files: its jobs.toml is appended to the file, and
// the rest is copied beside it.
package recipes

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"example.com/orchestrator/core/text"
)

//go:embed files
var embedded embed.FS

const jobsFile = "jobs.toml"

// Recipe is a job, or a few that work together. The first has the recipe's name.
type Recipe struct {
	Name, Summary string
	// Needs is what must be in place before it can run.
	Needs string
	// Try is the command that shows it at work.
	Try string
}

// All lists the recipes.
func All() []Recipe {
	const clone, forge = "a git clone with a remote", "a token for GitHub or GitLab, as from `gh auth login`"
	return []Recipe{
		{"review", "Review each day's commits at night", clone, "orchestrator run review"},
		{"bump", "Update npm dependencies weekly, as a tested pull request", clone + ", npm, and " + forge, "orchestrator run bump"},
		{"triage", "Label new GitHub issues, with an answer held to a schema", "a clone of a GitHub repository, node, and gh logged in", "orchestrator run triage"},
		{"flaky", "Repeat the tests weekly, and explain those that sometimes fail", clone + ", and npm", "orchestrator run flaky"},
		{"digest", "Sum up the last day's commits each morning", clone, "orchestrator run digest"},
		{"tasks", "Turn each file put in an inbox into a pull request", clone + ", and " + forge, "orchestrator submit tasks FILE"},
		{"backup", "Back up with restic, and have a failure diagnosed",
			"restic, `orchestrator secret set restic-repository` and `orchestrator secret set restic-password`", "orchestrator run backup"},
	}
}

// List is a line for each recipe.
func List() string {
	var lines []string
	for _, r := range All() {
		lines = append(lines, fmt.Sprintf("  %-7s %s", r.Name, r.Summary))
	}
	return strings.Join(lines, "\n")
}

// Find returns the recipe of a name, in any letter case.
func Find(name string) (Recipe, error) {
	var names []string
	for _, r := range All() {
		if strings.EqualFold(r.Name, strings.TrimSpace(name)) {
			return r, nil
		}
		names = append(names, r.Name)
	}
	hint := "."
	if meant := text.Suggest(name, names); meant != "" {
		hint = fmt.Sprintf("; did you mean %q?", meant)
	}
	return Recipe{}, fmt.Errorf("there is no recipe %q%s The recipes are:\n%s", name, hint, List())
}

// file is one of a recipe's files. Its name has slashes, and is relative to the folder of the schedules.toml.
type file struct{ name, content string }

// read returns the recipe's jobs and its other files.
func (r Recipe) read() (jobs string, beside []file, err error) {
	root := "files/" + r.Name
	err = fs.WalkDir(embedded, root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := embedded.ReadFile(path)
		if name := strings.TrimPrefix(path, root+"/"); name == jobsFile {
			jobs = string(content)
		} else {
			beside = append(beside, file{name, string(content)})
		}
		return err
	})
	return jobs, beside, err
}
