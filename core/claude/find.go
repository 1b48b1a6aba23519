package claude

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/text"
)

// MinVersion is the oldest CLI whose flags and way of counting cost are the ones used here.
const MinVersion = "2.1.277"

const (
	howToInstall = "npm install -g @anthropic-ai/claude-code"
	howToUpgrade = "claude update"
)

// versions remembers what each program file said, since asking starts the CLI.
var versions sync.Map

type programFile struct {
	path           string
	size, modified int64
}

// Find locates the CLI: the configured one, or else the one on env's PATH or
// where an installer puts it. Its error says how to install or upgrade.
func Find(ctx context.Context, pool *process.Pool, configured string, env []string) (CLI, error) {
	path, err := locate(configured, env)
	if err != nil {
		return CLI{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return CLI{}, fmt.Errorf("Claude Code cannot be read: %w. Install it again with: %s", err, howToInstall)
	}
	key := programFile{path, info.Size(), info.ModTime().UnixNano()}
	known, _ := versions.Load(key)
	version, ok := known.(string)
	if !ok {
		if version, err = askVersion(ctx, pool, path, env); err != nil {
			return CLI{}, err
		}
		versions.Store(key, version)
	}
	if tooOld(version) {
		return CLI{}, fmt.Errorf("Claude Code at %s is version %s, and %s or later is needed. Upgrade it with: %s",
			path, version, MinVersion, howToUpgrade)
	}
	return CLI{Path: path, Version: version}, nil
}

func locate(configured string, env []string) (string, error) {
	candidates := []string{configured}
	if configured == "" {
		candidates = append([]string{"claude"}, installed(env)...)
	}
	for _, name := range candidates {
		if path, err := process.LookPath(name, "", env); err == nil {
			return native(path)
		}
	}
	if configured != "" {
		return "", fmt.Errorf("Claude Code was not found at %s. Correct the claude key, or install it with: %s", configured, howToInstall)
	}
	return "", fmt.Errorf("Claude Code was not found on PATH. Install it with: %s (or give its path as the claude key)", howToInstall)
}

// installed lists where installers put the CLI. A service's PATH seldom has these.
func installed(env []string) []string {
	var paths []string
	if h := Home(env); h != "" {
		for _, dir := range []string{".local/bin", ".claude/local", ".npm-global/bin", ".volta/bin", ".bun/bin"} {
			paths = append(paths, filepath.Join(h, dir, "claude"))
		}
	}
	if runtime.GOOS != "windows" {
		return append(paths, "/usr/local/bin/claude", "/usr/bin/claude", "/home/linuxbrew/.linuxbrew/bin/claude")
	}
	for _, place := range [][2]string{{"APPDATA", "npm"}, {"LOCALAPPDATA", `Microsoft\WinGet\Links`}} {
		if dir := process.Getenv(env, place[0]); dir != "" {
			paths = append(paths, filepath.Join(dir, place[1], "claude"))
		}
	}
	return paths
}

// native goes past npm's batch file, which would mangle the arguments, to the program that it starts.
func native(path string) (string, error) {
	if ext := strings.ToLower(filepath.Ext(path)); ext != ".cmd" && ext != ".bat" {
		return path, nil
	}
	for _, modules := range []string{"node_modules", ".."} {
		exe := filepath.Join(filepath.Dir(path), modules, "@anthropic-ai", "claude-code", "bin", "claude.exe")
		if _, err := os.Stat(exe); err == nil {
			return exe, nil
		}
	}
	return "", fmt.Errorf("%s is a batch file with no claude.exe behind it. Give the path of claude.exe as the claude key, or install it again with: %s",
		path, howToInstall)
}

func askVersion(ctx context.Context, pool *process.Pool, path string, env []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	stdout, stderr := text.NewTail(maxKept), text.NewTail(maxKept)
	_, err := pool.Run(ctx, process.Spec{
		Command: job.Command{Args: []string{path, "--version"}}, Dir: filepath.Dir(path),
		Env: WithoutCredentials(env), Stdout: stdout, Stderr: stderr,
	})
	if err != nil {
		return "", fmt.Errorf("Claude Code did not start: %w. Install it again with: %s", err, howToInstall)
	}
	for word := range strings.FieldsSeq(stdout.String()) {
		if numbers(word) != nil {
			return word, nil
		}
	}
	return "", fmt.Errorf("%s is not a working Claude Code: --version printed %q. Install it with: %s",
		path, text.Line(strings.TrimSpace(stdout.String())+strings.TrimSpace(stderr.String()), 200), howToInstall)
}

func numbers(version string) []int {
	n := make([]int, 3)
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &n[0], &n[1], &n[2]); err != nil {
		return nil
	}
	return n
}

func tooOld(version string) bool {
	n := numbers(version)
	return n != nil && slices.Compare(n, numbers(MinVersion)) < 0
}
