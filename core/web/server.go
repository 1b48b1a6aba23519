// Package web serves the dashboard, the API and the metrics on loopback,
// behind a token. See docs/dashboard.md and docs/api.md.
package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/time/rate"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/report"
)

// The limits on a port. docs/api.md states them.
const (
	maxConnections          = 256
	maxHeader               = 32 << 10
	readRate, readBurst     = 200, 1000
	changeRate, changeBurst = 20, 100
)

// Options says what a Server may do.
type Options struct {
	// ReadOnly refuses every request that would change something.
	ReadOnly bool
	// Tally is the engine's Options.Ended. Without it no verdicts are counted.
	Tally *Tally
}

// Server is the web front of an engine. It opens no port until it is asked to.
type Server struct {
	engine         *core.Engine
	options        Options
	keys           keys
	reads, changes *rate.Limiter
	routes         func() *api.Mux
	http           *http.Server
	// life ends with Close.
	life context.Context
	end  context.CancelFunc
	// shut is set while the port of Keep is not open.
	shut atomic.Pointer[report.Finding]

	mu        sync.Mutex
	addresses []netip.AddrPort
}

// New makes a server that is not listening.
func New(e *core.Engine, o Options) *Server {
	if o.Tally == nil {
		o.Tally = new(Tally)
	}
	s := &Server{
		engine: e, options: o, keys: keys{stateDir: e.StateDir(), now: time.Now},
		reads: rate.NewLimiter(readRate, readBurst), changes: rate.NewLimiter(changeRate, changeBurst),
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.routes = sync.OnceValue(func() *api.Mux {
		mux := api.Handler(e)
		mux.Amend = s.amend
		mux.HandleFunc("GET /metrics", s.metrics)
		mux.HandleFunc("GET /{$}", page(s, "overview", s.overview))
		mux.HandleFunc("GET /jobs/{job}", page(s, "job", jobPage))
		mux.HandleFunc("GET /runs", page(s, "runs", runsPage))
		mux.HandleFunc("GET /runs/{run}", page(s, "run", runPage))
		mux.HandleFunc("/", page(s, "error", noPage))
		return mux
	})
	s.http = &http.Server{
		Handler: s, MaxHeaderBytes: maxHeader,
		// The longest answer is that to a wait for a verdict, which is a minute.
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 90 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: time.Minute,
	}
	return s
}

func loopbackPort(address string) (netip.AddrPort, error) {
	port, err := netip.ParseAddrPort(address)
	if err != nil || !port.Addr().IsLoopback() {
		return port, report.Refusal(core.ErrInvalid, "%q is not a loopback address with a port, such as 127.0.0.1:7777", address)
	}
	return port, nil
}

// Listen serves on a loopback address, unless it does already, and returns the
// URL. Port 0 is any that is open, or else a free one.
func (s *Server) Listen(address string) (string, error) {
	want, err := loopbackPort(address)
	if err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.addresses {
		if want.Port() == 0 || want == open {
			return "http://" + open.String(), nil
		}
	}
	if _, err := Token(s.engine.StateDir()); err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", report.Refusal(core.ErrBusy, "the dashboard cannot use %s (%v)", address, errors.Unwrap(err))
	}
	s.addresses = append(s.addresses, netip.MustParseAddrPort(listener.Addr().String()))
	go s.http.Serve(netutil.LimitListener(listener, maxConnections)) //nolint:errcheck // It ends with Close.
	return "http://" + listener.Addr().String(), nil
}

// Close closes the ports, and so ends every browser's session.
func (s *Server) Close() {
	s.end()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // Those who still wait are cut off.
	}
}

// Invitation is how to get into the dashboard. Each link works once, for five minutes.
type Invitation struct {
	URL string `json:"url"`
	// Link is for a person to copy.
	Link string `json:"link"`
	// Launch is for starting a browser. Other users can read a process's
	// arguments, so it works only for this user on this machine.
	Launch string `json:"launch,omitempty"`
	// Proxied has a link for each of [web] hosts.
	Proxied []string `json:"proxied,omitempty"`
}

// Invite opens a port, as Listen does, and makes links that sign a browser in.
func (s *Server) Invite(port uint16) (Invitation, error) {
	url, err := s.Listen(fmt.Sprint("127.0.0.1:", port))
	if errors.Is(err, core.ErrBusy) {
		err = fmt.Errorf("%w; choose another port, or leave out --port", err)
	}
	if err != nil {
		return Invitation{}, err
	}
	// A browser sends no fragment, so no proxy can log the code.
	code := "/#code=" + s.keys.invite(false)
	i := Invitation{URL: url, Link: url + code, Launch: url + "/#code=" + s.keys.invite(true)}
	for _, host := range s.engine.Report().File.Web.Hosts {
		i.Proxied = append(i.Proxied, "https://"+host+code)
	}
	return i, nil
}

// RouteControl adds the route by which a command asks for an Invitation, and this
// server's findings. It is for the control socket alone, which only the user can open.
func (s *Server) RouteControl(mux *api.Mux) {
	mux.Amend = s.amend
	api.Route(mux, "POST", "/ui", func(r *http.Request) (Invitation, error) {
		value := r.URL.Query().Get("port")
		port, err := strconv.ParseUint(value, 10, 16)
		if err != nil && value != "" {
			return Invitation{}, report.Refusal(core.ErrInvalid, "port must be a number up to 65535, not %q", value)
		}
		s.engine.Refresh()
		return s.Invite(uint16(port))
	})
}
