package claude

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
)

// NewSession makes the id of a conversation.
func NewSession() string { return uuid.NewString() }

// RemoveTranscripts deletes what the CLI keeps of the conversations. What
// cannot be deleted now is left for the CLI's own clean-up.
func RemoveTranscripts(env, sessions []string) {
	for _, path := range transcripts(env, sessions) {
		_ = os.RemoveAll(path)
		// A worktree's run has a project folder to itself. This fails unless it is empty.
		if project := filepath.Dir(path); filepath.Base(filepath.Dir(project)) == "projects" {
			_ = os.Remove(project)
		}
	}
}

// TranscriptSize is the number of bytes that the CLI keeps of the conversations.
func TranscriptSize(env, sessions []string) int64 {
	var size int64
	for _, path := range transcripts(env, sessions) {
		_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return nil
			}
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
			return nil
		})
	}
	return size
}

// transcripts lists the files and folders named for the conversations, reading each folder once.
func transcripts(env, sessions []string) []string {
	root := configDir(env)
	wanted := map[string]bool{}
	for _, id := range sessions {
		wanted[id] = uuid.Validate(id) == nil
	}
	if root == "" || len(wanted) == 0 {
		return nil
	}
	dirs := []string{filepath.Join(root, "session-env"), filepath.Join(root, "file-history"), filepath.Join(root, "tasks")}
	projects, _ := os.ReadDir(filepath.Join(root, "projects"))
	for _, project := range projects {
		dirs = append(dirs, filepath.Join(root, "projects", project.Name()))
	}
	var paths []string
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if wanted[strings.TrimSuffix(entry.Name(), ".jsonl")] {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths
}
