package store

import "example.com/orchestrator/core/runlog"

// MaxLogChunk is the most that one row of a fleet's log holds.
const MaxLogChunk = 256 << 10

// A fleet keeps as much of a log's head and tail as a machine does.
const logHead, logTail = 224 << 20, 32 << 20

// AppendLog adds up to MaxLogChunk bytes to a run's log. Doing so twice does
// no harm. Past the cap it drops the middle.
func (tx *Tx) AppendLog(runID string, offset int64, data []byte) {
	if len(data) == 0 {
		return
	}
	tx.exec(`INSERT INTO log_chunks (run, start, size, data) VALUES (?, ?, ?, ?)
		ON CONFLICT (run, start) DO UPDATE SET size = excluded.size, data = excluded.data WHERE excluded.size > log_chunks.size`,
		runID, offset, int64(len(data)), data)
	if keep := offset + int64(len(data)) - logTail; keep > logHead {
		tx.exec("DELETE FROM log_chunks WHERE run = ? AND start >= ? AND start + size <= ?", runID, int64(logHead), keep)
	}
}

// LogSize is the offset of the end of a run's log.
func (tx *Tx) LogSize(runID string) (size int64) {
	tx.get("SELECT start + size FROM log_chunks WHERE run = ? ORDER BY start DESC LIMIT 1", args{runID}, &size)
	return size
}

// Log reads a fleet's log as runlog.Dir.Read does a machine's.
func (tx *Tx) Log(runID string, offset int64, limit int) runlog.Chunk {
	chunk := runlog.Chunk{Size: tx.LogSize(runID)}
	if offset < 0 {
		offset = max(chunk.Size+offset, 0)
	}
	var first int64
	if offset >= chunk.Size || !tx.get("SELECT start FROM log_chunks WHERE run = ? AND start > ? AND start + size > ? ORDER BY start LIMIT 1",
		args{runID, offset - MaxLogChunk, offset}, &first) {
		chunk.Offset = chunk.Size
		return chunk
	}
	chunk.Offset = max(offset, first)
	chunk.Dropped = chunk.Offset - offset
	var start int64
	var data []byte
	tx.each("SELECT start, data FROM log_chunks WHERE run = ? AND start >= ? AND start < ? ORDER BY start",
		args{runID, first, chunk.Offset + int64(limit)}, func() {
			// What lies beyond a gap is for the next call, which reports the gap.
			if skip := chunk.Next() - start; skip >= 0 && skip < int64(len(data)) {
				chunk.Data = append(chunk.Data, data[skip:]...)
			}
		}, &start, &data)
	chunk.Data = chunk.Data[:min(len(chunk.Data), limit)]
	return chunk
}
