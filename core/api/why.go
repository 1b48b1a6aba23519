package api

import (
	"context"
	"net/http"

	"example.com/orchestrator/core/report"
)

func (h handlers) routeWhy(mux *Mux) {
	Route(mux, "GET", "/runs/{run}/why", func(r *http.Request) (*report.Why, error) {
		h.engine.Refresh()
		return h.engine.Report().Why(r.Context(), r.PathValue("run"))
	})
}

// Why is report.Reader's.
func (c *Client) Why(ctx context.Context, ref string) (*report.Why, error) {
	return Call[*report.Why](ctx, c, "GET", Path("/runs/%s/why", ref), nil, "")
}
