package api

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/runlog"
)

// A log also travels as it is, since base64 in JSON is twenty times slower.
const (
	chunkHeader = "Orchestrator-Log"
	chunkFormat = "offset=%d, dropped=%d, size=%d"
)

func (h handlers) log(r *http.Request) (chunk runlog.Chunk, err error) {
	offset, err := strconv.ParseInt(r.URL.Query().Get("offset"), 10, 64)
	if err != nil && r.URL.Query().Has("offset") {
		return chunk, report.Refusal(core.ErrInvalid, "offset must be a whole number")
	}
	limit, err := number(r, "limit", report.MaxChunk, 1)
	if err != nil {
		return chunk, err
	}
	run, err := h.engine.Report().Started(r.Context(), r.PathValue("run"))
	if err != nil {
		return chunk, err
	}
	if chunk, err = h.engine.Report().Log(r.Context(), run, offset, limit); err != nil {
		return chunk, fmt.Errorf("reading the log of run %s: %w", run.ID, err)
	}
	return chunk, nil
}

func (h handlers) rawLog(w http.ResponseWriter, r *http.Request) {
	chunk, err := h.log(r)
	if err != nil {
		WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set(chunkHeader, fmt.Sprintf(chunkFormat, chunk.Offset, chunk.Dropped, chunk.Size))
	_, _ = w.Write(chunk.Data) // The client has gone.
}

// Log calls report.Reader.Log.
func (c *Client) Log(ctx context.Context, runID string, offset int64) (chunk runlog.Chunk, err error) {
	response, err := c.send(ctx, "GET", pathTo("/runs/%s/log/raw", runID), url.Values{"offset": {strconv.FormatInt(offset, 10)}}, "")
	if err != nil {
		return chunk, err
	}
	defer response.Body.Close()
	if _, err := fmt.Sscanf(response.Header.Get(chunkHeader), chunkFormat, &chunk.Offset, &chunk.Dropped, &chunk.Size); err != nil {
		return chunk, fmt.Errorf("reading %s: %w", chunkHeader, err)
	}
	data := bytes.NewBuffer(make([]byte, 0, min(chunk.Size-chunk.Offset, report.MaxChunk)+bytes.MinRead))
	if _, err := data.ReadFrom(response.Body); err != nil {
		return chunk, unanswered(ctx, err)
	}
	chunk.Data = data.Bytes()
	return chunk, nil
}
