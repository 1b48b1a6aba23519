package schedule

import (
	"crypto/sha256"
	"encoding/binary"
	"time"
)

// Jitter returns how long after its slot a job starts: less than limit, evenly
// spread, and the same after every restart and on every machine.
func Jitter(jobName string, slot time.Time, limit time.Duration) time.Duration {
	if limit <= 0 {
		return 0
	}
	sum := sha256.Sum256(binary.BigEndian.AppendUint64([]byte(jobName), uint64(slot.Unix())))
	return time.Duration(binary.BigEndian.Uint64(sum[:]) % uint64(limit))
}
