package claude

import (
	"cmp"
	"encoding/json"
	"path/filepath"

	"example.com/orchestrator/core/process"
)

// What those who describe or rehearse a run need to know of the CLI.

// Tools lists the built-in tools that the agent is given.
func Tools(r Request) []string { return r.tools() }

// Servers lists the servers in a file of MCP servers.
func Servers(path string) ([]string, error) {
	_, names, err := readServers(path)
	return names, err
}

// Profile is the file in which the CLI records the folders that the user trusts.
func Profile(env []string) string {
	return filepath.Join(cmp.Or(process.Getenv(env, "CLAUDE_CONFIG_DIR"), Home(env)), ".claude.json")
}

// Switches is the part of env that changes the CLI's tools or flags, and that
// names no program, address or credential.
func Switches(env []string) []string {
	return only(env, []string{
		"IS_SANDBOX", "ENABLE_TOOL_SEARCH", "CLAUDE_CODE_DISABLE_", "CLAUDE_CODE_USE_POWERSHELL_TOOL",
		"CLAUDE_CODE_ENABLE_TASKS", "CLAUDE_CODE_ENABLE_TODO_TOOLS", envMaxOutput,
	})
}

// Within gives path relative to root, if it is there once links are followed.
func Within(root, path string) (string, bool) {
	names := spellings(path)
	return within(root, names[len(names)-1])
}

// CheckSchema gives the reason why a run would refuse a schema before it starts the CLI.
func CheckSchema(source json.RawMessage) error {
	_, err := compile(source)
	return err
}
