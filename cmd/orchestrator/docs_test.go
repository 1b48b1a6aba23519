package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"go/format"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/sidecar"
)

var update = flag.Bool("update", false, "write the table in docs/commands.md again")

const top = "../.."

// pages returns the manual by path, and fails if there is none.
func pages(t *testing.T) map[string]string {
	t.Helper()
	inDocs, _ := filepath.Glob(filepath.Join(top, "docs", "*.md"))
	atTop, _ := filepath.Glob(filepath.Join(top, "*.md"))
	if len(inDocs) == 0 || len(atTop) == 0 {
		t.Fatal("the manual was not found")
	}
	all := map[string]string{}
	for _, path := range append(inDocs, atTop...) {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[path] = string(content)
	}
	return all
}

var fence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

func TestEveryExampleInTheManualIsSound(t *testing.T) {
	for path, page := range pages(t) {
		for _, block := range fence.FindAllStringSubmatch(page, -1) {
			var err error
			switch language, code := block[1], block[2]; language {
			case "toml":
				err = load(t, code)
			case "json":
				err = json.Unmarshal([]byte(code), new(json.RawMessage))
			case "go":
				_, err = format.Source([]byte(code))
			}
			if err != nil {
				t.Errorf("%s: %v\n%s", path, err, block[0])
			}
		}
	}
}

// load checks an example as `check --strict` would, given the files and folders that it names.
func load(t *testing.T, source string) error {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	path := filepath.Join(dir, config.Name)
	_, _ = config.Parse(path, source, config.Options{Naming: func(named string) {
		if relative, err := filepath.Rel(dir, named); err == nil && filepath.IsLocal(relative) && named != path {
			claudetest.Write(t, dir, relative, `{"type": "object", "mcpServers": {}}`)
		}
	}})
	o := config.Options{Explain: true}
	if !strings.Contains(source, "[plugins.") {
		o.Actions = func(p job.Plugin) ([]job.Action, error) {
			return sidecar.NewHost(nil, nil).Actions(context.Background(), sidecar.Plugin{Plugin: p})
		}
	}
	file, err := config.Parse(path, source, o)
	if err != nil {
		return err
	}
	for _, warning := range file.Warnings() {
		if !strings.HasSuffix(warning.Key, "dir") && !strings.HasSuffix(warning.Key, "dirs") {
			return config.Problems{warning}
		}
	}
	return nil
}

var (
	inlineCommand = regexp.MustCompile("`orchestrator ([^`<]+)`")
	blockCommand  = regexp.MustCompile(`(?m)^ *(?:\$ |.*\| )?(?:orchestrator|go run \./cmd/orchestrator) ([^#<>|&\n]+)`)
	word          = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)
)

func TestEveryCommandInTheManualExistsWithItsFlags(t *testing.T) {
	for path, page := range pages(t) {
		lines := inlineCommand.FindAllStringSubmatch(page, -1)
		for _, block := range fence.FindAllStringSubmatch(page, -1) {
			if block[1] == "sh" || block[1] == "powershell" {
				lines = append(lines, blockCommand.FindAllStringSubmatch(block[2], -1)...)
			}
		}
		for _, line := range lines {
			root := new(app).root()
			root.InitDefaultCompletionCmd()
			root.InitDefaultVersionFlag()
			cmd, rest, err := root.Find(word.FindAllString(strings.NewReplacer("[", "", "]", "").Replace(line[1]), -1))
			if err == nil {
				cmd.InitDefaultHelpFlag() // It also merges the global flags in.
				err = cmd.Flags().ParseAll(rest, func(*pflag.Flag, string) error { return nil })
			}
			if err == nil && cmd.HasSubCommands() && cmd.Flags().NArg() > 0 && !strings.Contains(line[1], "|") {
				err = fmt.Errorf("no subcommand %q", cmd.Flags().Arg(0))
			}
			if err != nil {
				t.Errorf("%s: orchestrator %s: %v", path, line[1], err)
			}
		}
	}
}

func TestEveryLinkLeadsSomewhereAndEveryPageIsListed(t *testing.T) {
	all := pages(t)
	link, heading, unslug := regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	for path, page := range all {
		if name := filepath.Base(path); filepath.Base(filepath.Dir(path)) == "docs" && !strings.Contains(all[filepath.Join(top, "README.md")], "(docs/"+name+")") {
			t.Errorf("the README does not list %s", name)
		}
		for _, m := range link.FindAllStringSubmatch(fence.ReplaceAllString(page, ""), -1) {
			target := filepath.Join(filepath.Dir(path), m[1])
			if m[1] == "" {
				target = path
			}
			_, err := os.Stat(target)
			found := err == nil && m[2] == ""
			for _, h := range heading.FindAllStringSubmatch(all[target], -1) {
				found = found || m[2] == "#"+strings.ReplaceAll(unslug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-")
			}
			if !found {
				t.Errorf("%s links to %s%s, which is not there", path, m[1], m[2])
			}
		}
	}
}

func TestTheTableOfCommandsIsCurrent(t *testing.T) {
	const begin, end = "<!-- commands -->\n", "<!-- end -->"
	table := "| Command | Does |\n|---|---|\n"
	var list func(*cobra.Command)
	list = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			if list(cmd); cmd.HasSubCommands() {
				continue
			}
			row := fmt.Sprintf("`%s` ¦ %s", strings.TrimPrefix(parent.CommandPath()+" "+cmd.Use, "orchestrator "), cmd.Short)
			cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
				name := "--" + f.Name
				if f.Shorthand != "" {
					name = "-" + f.Shorthand + ", " + name
				}
				_, usage := pflag.UnquoteUsage(f)
				row += fmt.Sprintf("<br>`%s`: %s", name, usage)
			})
			table += "| " + strings.NewReplacer("|", `\|`, "¦", "|").Replace(row) + " |\n"
		}
	}
	list(new(app).root())

	path := filepath.Join(top, "docs", "commands.md")
	before, rest, _ := strings.Cut(pages(t)[path], begin)
	written, after, _ := strings.Cut(rest, end)
	if *update {
		if err := os.WriteFile(path, []byte(before+begin+table+end+after), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if written != table {
		t.Error("docs/commands.md is out of date; run: go test ./cmd/orchestrator -update")
	}
}
