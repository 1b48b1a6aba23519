package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/text"
)

// The files that the CLI is given, in the run's scratch folder. Rules travel in
// a file because the flags split a path at its commas and parentheses.
const (
	ownFolder    = "claude"
	inputsFolder = "claude-inputs"
	settingsFile = "settings.json"
	systemFile   = "system.md"
	mcpFile      = "mcp.json"
	shellFile    = "shell.sh"
)

const envMaxOutput = "CLAUDE_CODE_MAX_OUTPUT_TOKENS"

// Command is the program with its arguments, and the environment, that Run
// starts. The rules in its settings file are those of Permissions.
func Command(r Request) (args, env []string) { return r.args(r.Agent.Bare), r.env() }

// args is the command line. With headroom the CLI's own cap stands in for the gate.
func (r *Request) args(headroom bool) []string {
	a := r.Agent
	limit, sources := r.Budget, ""
	if headroom {
		limit = max(r.Budget-r.share(), r.Budget/2)
	}
	if a.TrustProject {
		sources = "project,local"
	}
	tools := r.tools()
	// Always --flag=value: the flags that take lists swallow what follows them.
	args := []string{
		r.CLI.Path, "--print", "--input-format=stream-json", "--output-format=stream-json", "--verbose",
		"--include-partial-messages", "--permission-mode=" + r.mode(), "--permission-prompts=none",
		"--setting-sources=" + sources, "--strict-mcp-config", "--tools=" + strings.Join(tools, ","),
		"--settings=" + r.own(settingsFile), "--append-system-prompt-file=" + r.own(systemFile),
		"--system-prompt-snapshot=off", "--max-budget-usd=" + limit.Decimal(),
	}
	flag := func(name, value string) {
		if value != "" {
			args = append(args, name+"="+value)
		}
	}
	if a.MaxTurns > 0 {
		flag("--max-turns", strconv.Itoa(a.MaxTurns))
	}
	flag("--model", a.Model)
	flag("--fallback-model", a.FallbackModel)
	flag("--effort", a.Effort)
	if a.MCPConfig != "" {
		flag("--mcp-config", r.own(mcpFile))
	}
	flag("--json-schema", schemaFlag(a.Schema))
	if r.addsOwnDir() {
		flag("--add-dir", r.Dir)
	}
	for _, dir := range a.AddDirs {
		flag("--add-dir", dir)
	}
	if !slices.Contains(tools, "Skill") {
		args = append(args, "--disable-slash-commands")
	}
	if slices.Contains(tools, "Agent") {
		args = append(args, "--forward-subagent-text")
	}
	if a.Bare {
		args = append(args, "--bare")
	}
	if !r.Resume {
		flag("--session-id", r.Session)
		return args
	}
	flag("--resume", r.Session)
	if r.Fork {
		args = append(args, "--fork-session")
	}
	return args
}

func (r *Request) mode() string { return cmp.Or(r.Agent.PermissionMode, "dontAsk") }

// addsOwnDir reports whether CLAUDE.md has to be brought back, by naming the
// folder as an added one, because the project's settings are not loaded.
func (r *Request) addsOwnDir() bool { return !r.Agent.TrustProject && !r.Agent.Bare }

func (r *Request) own(name string) string { return filepath.Join(r.Scratch, ownFolder, name) }

func (r *Request) env() []string {
	return process.Merge(r.Credential.withOnly(r.Env), r.variables()...)
}

// variables are the CLI's switches that the promises rest on.
func (r *Request) variables() []string {
	vars := []string{
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
		"CLAUDE_ENV_FILE=" + r.own(shellFile),
		envMaxOutput + "=" + strconv.Itoa(r.outputLimit()),
	}
	if r.addsOwnDir() {
		vars = append(vars, "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD=1")
	}
	if d := r.Agent.BashTimeout; d > 0 {
		ms := strconv.FormatInt(d.Milliseconds(), 10)
		vars = append(vars, "BASH_DEFAULT_TIMEOUT_MS="+ms, "BASH_MAX_TIMEOUT_MS="+ms)
	}
	return vars
}

// settings is the part of the CLI's settings that we write, and read back.
type settings struct {
	Permissions struct {
		Allow []string `json:"allow,omitempty"`
		Deny  []string `json:"deny,omitempty"`
	} `json:"permissions"`
	Env map[string]string `json:"env"`
}

// writeFiles puts the CLI's files in the scratch folder.
func (r *Request) writeFiles(mcpConfig string) (settings, error) {
	s := settings{Env: map[string]string{}}
	s.Permissions.Allow, s.Permissions.Deny = Permissions(*r)
	// A trusted project's settings beat the environment, but not these.
	for _, entry := range append(r.variables(), only(r.env(), []string{envBaseURL, "CLAUDE_CODE_SHELL_PREFIX"})...) {
		name, value, _ := strings.Cut(entry, "=")
		s.Env[name] = value
	}
	encoded, err := json.Marshal(s)
	if err != nil {
		return s, err
	}
	if err := os.MkdirAll(r.own(""), 0o700); err != nil {
		return s, err
	}
	files := map[string]string{settingsFile: string(encoded), systemFile: r.systemPrompt(), shellFile: r.shellPreamble()}
	if mcpConfig != "" {
		files[mcpFile] = mcpConfig
	}
	for name, content := range files {
		if err := os.WriteFile(r.own(name), []byte(content), 0o600); err != nil {
			return s, err
		}
	}
	return s, nil
}

// shellPreamble runs before each of the agent's commands, which would otherwise inherit the API key.
func (r *Request) shellPreamble() string {
	names := slices.DeleteFunc(slices.Clone(credentialNames), func(n string) bool { return strings.HasSuffix(n, "_") })
	preamble := "unset " + envToken + " " + strings.Join(names, " ") + "\n"
	if theirs := process.Getenv(r.Env, "CLAUDE_ENV_FILE"); theirs != "" {
		preamble += ". " + text.ShellWord(theirs) + "\n"
	}
	return preamble
}
