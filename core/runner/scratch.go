package runner

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"example.com/orchestrator/core/disk"
)

// tenantFile names the run that has a scratch folder, if the folder's name does not.
const tenantFile = "tenant"

// scratch returns the run's private folder, making it on first use.
func (r *run) scratch() (string, error) {
	if r.folder != "" {
		return r.folder, nil
	}
	dir := filepath.Join(r.ScratchDir, r.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("making the run's scratch folder: %w", err)
	}
	r.folder = dir
	if r.Resumes == nil {
		return r.folder, nil
	}
	// A resumed conversation is full of the paths that it knew, so the run moves in
	// where the last one was. The rename fails if another run is there.
	old := filepath.Join(r.ScratchDir, r.inScratch(r.Resumes.Dir))
	if old != r.ScratchDir && disk.WriteFile(filepath.Join(dir, tenantFile), []byte(r.ID)) == nil && os.Rename(dir, old) == nil {
		r.folder = old
	}
	return r.folder, nil
}

// stepFolder makes a new folder within the scratch folder.
func (r *run) stepFolder() (string, error) {
	scratch, err := r.scratch()
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(scratch, "step")
}

// inScratch returns the name of the scratch folder that path is in, or "".
func (rn *Runner) inScratch(path string) string {
	rest, ok := strings.CutPrefix(path, rn.ScratchDir+string(filepath.Separator))
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(rest, string(filepath.Separator))
	return name
}

// scratchFolders returns the folders that exist, by the ids of their runs.
func (rn *Runner) scratchFolders() map[string]string {
	folders := map[string]string{}
	entries, _ := os.ReadDir(rn.ScratchDir) // A missing folder has none.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			dir := filepath.Join(rn.ScratchDir, entry.Name())
			tenant, _ := os.ReadFile(filepath.Join(dir, tenantFile))
			folders[cmp.Or(string(tenant), entry.Name())] = dir
		}
	}
	return folders
}
