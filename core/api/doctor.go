package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"example.com/orchestrator/core/doctor"
)

// It is a POST, since it starts programs and may spend.
func (h handlers) routeDoctor(mux *Mux) {
	Route(mux, "POST", "/doctor", func(r *http.Request) (*doctor.Report, error) {
		return h.engine.Doctor(r.Context(), flag(r, "live"))
	})
}

// Doctor is core.Engine's.
func (c *Client) Doctor(ctx context.Context, live bool) (*doctor.Report, error) {
	return Call[*doctor.Report](ctx, c, "POST", "/doctor", url.Values{"live": {strconv.FormatBool(live)}}, "")
}
