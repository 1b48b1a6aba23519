package scripted

import (
	"os"
	"path/filepath"
)

// Env is a whole environment in which Claude Code knows only the API at url, a
// made-up key and a throwaway home. Of this process's own it keeps what starts programs.
func Env(home, url, key string) []string {
	env := []string{
		"HOME=" + home, "USERPROFILE=" + home, "CLAUDE_CONFIG_DIR=" + filepath.Join(home, ".claude"),
		"CLAUDE_CODE_TMPDIR=" + home, "LANG=C.UTF-8",
		"ANTHROPIC_API_KEY=" + key, "ANTHROPIC_BASE_URL=" + url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	}
	for _, name := range []string{"PATH", "PATHEXT", "SystemRoot", "ComSpec", "TEMP", "TMP", "CLAUDE_CODE_GIT_BASH_PATH"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}
