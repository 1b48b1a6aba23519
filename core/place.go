package core

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/redact"
	"example.com/orchestrator/core/store"
)

// leastFree is the disk space below which no agent starts, since its work and
// its spend might not be recorded.
const leastFree = 64 << 20

func hostName() string {
	host, _ := os.Hostname() // A machine without a name still runs jobs.
	return strings.ToLower(cmp.Or(host, "localhost"))
}

// newPlace describes this process and machine to the rules.
func (e *Engine) newPlace(machine string) queue.Place {
	place := queue.Place{
		Owner: fmt.Sprintf("%s %d %s", machine, e.self.PID, e.self.Start), Machine: machine, Fleet: e.fleet != nil,
		Needs: e.needs, Unfit: e.unfit, Definition: e.definition,
	}
	if place.Fleet {
		place.Owner = job.NewID()
	}
	for _, label := range append([]string{runtime.GOOS, hostName(), machine}, e.options.Labels...) {
		if !store.HasLabel(place.Labels, label) {
			place.Labels = append(place.Labels, label)
		}
	}
	return place
}

// here is the place under which this engine starts runs now.
func (e *Engine) here() *queue.Place { return e.current.Load() }

// alive reports whether the process that owns a run is still there.
func (e *Engine) alive(tx *store.Tx, owner string) bool {
	if e.fleet != nil {
		return e.aliveInFleet(tx, owner)
	}
	return owner == e.place.Owner || aliveHere(owner)
}

// aliveHere is alive for the owners of a machine on its own.
func aliveHere(owner string) bool {
	fields := strings.SplitN(owner, " ", 3)
	if len(fields) < 3 {
		return false
	}
	pid, err := strconv.Atoi(fields[1])
	return err == nil && process.Identity{PID: pid, Start: fields[2]}.Alive()
}

func (e *Engine) needs(_ *config.File, j *job.Job, pinned job.Billing) queue.Needs {
	// Without a credential the run starts, and fails with the remedy.
	credential, name, _ := e.setup.Environ.Foresee(j, pinned)
	needs := queue.Needs{
		Billing: cmp.Or(credential.Billing, j.Agent.Billing, pinned), Credential: name,
		Fingerprint: credential.Fingerprint, StoredLogin: credential.StoredLogin,
	}
	if !claude.MayEdit(j.Agent) {
		return needs
	}
	folders := j.Agent.AddDirs
	if !e.setup.Isolated(j) {
		folders = append([]string{j.Dir}, folders...)
	}
	for _, folder := range folders {
		if real, err := filepath.EvalSymlinks(folder); err == nil {
			folder = real
		}
		needs.Edits = append(needs.Edits, folder)
	}
	return needs
}

func (e *Engine) unfit() string {
	if free, err := disk.FreeSpace(e.StateDir()); err == nil && free < leastFree {
		return fmt.Sprintf("No agent starts while the disk of %s has less than %s free.", e.StateDir(), humanize.IBytes(leastFree))
	}
	return ""
}

// definition stores a job's settings once and returns their digest. Only write
// transactions call it, and those never overlap.
func (e *Engine) definition(tx *store.Tx, j *job.Job) string {
	digests := e.loaded.Load().digests
	if digest, known := digests[j]; known && tx.HasDefinition(digest) {
		return digest
	}
	settings := config.Snapshot(j)
	data, _ := json.Marshal(settings) // Strings cannot fail.
	if digests[j] = fmt.Sprintf("%.8x", sha256.Sum256(data)); e.fleet != nil {
		settings = redact.Settings(settings)
	}
	tx.SaveDefinition(digests[j], settings)
	return digests[j]
}
