package runlog

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Chunk is a stretch of a log.
type Chunk struct {
	// Offset is where Data begins. The next chunk is at Offset+len(Data).
	Offset int64 `json:"offset"`
	// Dropped is how many bytes the cap took between the offset asked for and Offset.
	Dropped int64 `json:"dropped"`
	// Size is the offset of the log's end.
	Size int64  `json:"size"`
	Data []byte `json:"data"`
}

// Next is the offset to read on from.
func (c Chunk) Next() int64 { return c.Offset + int64(len(c.Data)) }

type segment struct{ start, end int64 }

func (d Dir) segments(runID string) ([]segment, error) {
	entries, err := os.ReadDir(d.Folder(runID))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var segments []segment
	for _, entry := range entries {
		suffix, ok := strings.CutPrefix(entry.Name(), "log")
		start, bad := strconv.ParseInt(cmp.Or(strings.TrimPrefix(suffix, "."), "0"), 10, 64)
		if !ok || bad != nil {
			continue
		}
		// Windows' directory entries lag behind a file that is being written.
		if info, err := os.Stat(d.segment(runID, start)); err == nil {
			segments = append(segments, segment{start, start + info.Size()})
		}
	}
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.start, b.start) })
	return segments, err
}

// Read returns up to limit bytes from offset, which counts back from the end
// if it is negative. Its cost does not depend on the size of the log.
func (d Dir) Read(runID string, offset int64, limit int) (Chunk, error) {
	segments, err := d.segments(runID)
	if len(segments) == 0 {
		return Chunk{}, err
	}
	size := segments[len(segments)-1].end
	if offset < 0 {
		offset = max(size+offset, 0)
	}
	for _, s := range segments {
		if offset >= s.end {
			continue
		}
		f, err := os.Open(d.segment(runID, s.start))
		if errors.Is(err, fs.ErrNotExist) {
			continue // It was dropped just now.
		}
		if err != nil {
			return Chunk{}, err
		}
		defer f.Close()
		from := max(offset, s.start)
		data := make([]byte, min(int64(limit), s.end-from))
		_, err = io.ReadFull(io.NewSectionReader(f, from-s.start, s.end-from), data)
		return Chunk{Offset: from, Dropped: from - offset, Size: size, Data: data}, err
	}
	return Chunk{Offset: min(offset, size), Size: size}, nil
}
