package web

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/report"
)

// sessionHeader carries a browser's session. It is no cookie, because cookies
// go to every port of a host, and so to any user's server on loopback. Nor is
// it Authorization, which a reverse proxy may want for its own password.
const sessionHeader = "Orchestrator-Session"

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// ServeHTTP answers a request that passes the guard.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cache-Control": "no-store",
		"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
	} {
		w.Header().Set(name, value)
	}
	if err := s.checkSource(r); err != nil {
		api.WriteError(w, err)
		return
	}
	reading, path := r.Method == http.MethodGet || r.Method == http.MethodHead, r.URL.Path
	limiter := s.changes
	if reading {
		limiter = s.reads
	}
	switch {
	case reading && path == "/healthz":
		s.health(w, r)
	case reading && slices.Contains([]string{"/assets/app.js", "/assets/style.css", "/assets/icon.svg"}, path):
		http.FileServerFS(files).ServeHTTP(w, r)
	case r.Method == http.MethodPost && path == "/session":
		s.signIn(w, r)
	case r.Method == http.MethodDelete && path == "/session":
		s.keys.end(r.Header.Get(sessionHeader))
	case !s.admitted(r):
		w.Header().Set("WWW-Authenticate", "Bearer")
		if reading && path != "/metrics" && !strings.HasPrefix(path, "/api/") {
			// It holds no data. Its script asks again with the session, if there is one.
			render(w, http.StatusUnauthorized, "locked", view[struct{}]{Title: "Sign in"})
			return
		}
		api.WriteError(w, report.Refusal(api.ErrNoToken, "this needs the header Authorization: Bearer TOKEN; get the token with: orchestrator ui --token"))
	case !limiter.Allow():
		// Only those with a token draw on the limit, so nobody else can use it up.
		w.Header().Set("Retry-After", "1")
		api.WriteError(w, report.Refusal(api.ErrTooMany, "more than %v such requests a second; try again in a second", limiter.Limit()))
	case !reading && s.options.ReadOnly:
		api.WriteError(w, report.Refusal(api.ErrForbidden, "the daemon is not running, so this is read-only; start it with: orchestrator serve"))
	default:
		s.routes().ServeHTTP(w, r)
	}
}

func (s *Server) admitted(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && s.keys.isToken(strings.TrimSpace(token)) || s.keys.isSession(r.Header.Get(sessionHeader))
}

// checkSource keeps out other sites' pages, also by way of a name that they point at loopback.
func (s *Server) checkSource(r *http.Request) error {
	hosts := s.engine.Report().File.Web.Hosts
	host := strings.ToLower(r.Host)
	if !loopback(host) && !slices.Contains(hosts, host) && !slices.Contains(hosts, hostname(host)) {
		return report.Refusal(api.ErrForbidden, "the host %q is not known here; for a reverse proxy, add it to hosts in [web]", r.Host)
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		// A proxy may have rewritten Host, or dropped its port.
		if from, err := url.Parse(strings.ToLower(origin)); err != nil || from.Host != host && !slices.Contains(hosts, from.Host) {
			return report.Refusal(api.ErrForbidden, "requests from pages at %q are refused; for a reverse proxy, add its name and any port to hosts in [web]", origin)
		}
	}
	return nil
}

func hostname(host string) string { return (&url.URL{Host: host}).Hostname() }

// loopback takes any port, since a tunnel's may differ from ours.
func loopback(host string) bool {
	ip, err := netip.ParseAddr(hostname(host))
	return hostname(host) == "localhost" || err == nil && ip.IsLoopback()
}

// signIn trades a link's code, or the token, for a session.
func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	content, _ := io.ReadAll(io.LimitReader(r.Body, 256)) // What is cut short matches nothing.
	secret := strings.TrimSpace(string(content))
	if !s.keys.isToken(secret) && !s.keys.redeem(secret, func() bool { return fromOwnUser(r) }) {
		api.WriteError(w, report.Refusal(api.ErrNoToken, "That link or token is not valid. A link works once, for five minutes."))
		return
	}
	session, err := s.keys.begin()
	if err != nil {
		api.WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprint(w, session)
}

func fromOwnUser(r *http.Request) bool {
	server, connected := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	return connected && err == nil && loopback(r.Host) && sameUser(client, server.AddrPort())
}

// health says no more than whether jobs are being started: anyone may ask.
func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	switch daemon := s.engine.Report().Daemon; {
	case daemon == nil:
		http.Error(w, "down", http.StatusServiceUnavailable)
	case daemon.Stopping:
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ok")
	}
}
