package rehearse

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/orchestrator/core/claude"
)

type object = map[string]any

// network is all that the CLI can reach: one port of loopback that is the API,
// the stand-ins for MCP servers, and a proxy that leads nowhere.
type network struct {
	address string
	api     http.Handler
	// tools has the names of each stand-in's tools.
	tools  [][]string
	config string
	server *http.Server
}

func (j *Job) servers() []string {
	names, _ := claude.Servers(j.request.Agent.MCPConfig) // The file was read when it was loaded.
	return names
}

// toolPrefix is how the CLI begins the names of a server's tools.
func toolPrefix(server string) string {
	return "mcp__" + strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, server) + "__"
}

// listen gives each of the job's servers a stand-in, with the tools that the routes call.
func listen(j *Job, routes []Route, api http.Handler) (*network, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	n := &network{address: listener.Addr().String(), api: api}
	entries := object{}
	for i, server := range j.servers() {
		var tools []string
		for _, r := range routes {
			if tool, ok := strings.CutPrefix(r.tool, toolPrefix(server)); ok && !slices.Contains(tools, tool) {
				tools = append(tools, tool)
			}
		}
		n.tools = append(n.tools, tools)
		entries[server] = object{"type": "http", "url": n.url() + "/mcp/" + strconv.Itoa(i)}
	}
	n.config = encode(object{"mcpServers": entries})
	n.server = &http.Server{Handler: n, ReadHeaderTimeout: time.Minute}
	go func() { _ = n.server.Serve(listener) }() // It ends with Close.
	return n, nil
}

func (n *network) url() string { return "http://" + n.address }

// env sends every request here. With no NO_PROXY, that goes for loopback too.
func (n *network) env() (env []string) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"} {
		env = append(env, name+"="+n.url(), strings.ToLower(name)+"="+n.url())
	}
	return env
}

func (n *network) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	index, isMCP := strings.CutPrefix(r.URL.Path, "/mcp/")
	i, err := strconv.ParseUint(index, 10, 16)
	switch {
	case r.Method == http.MethodConnect || r.Host != n.address:
		http.Error(w, "A rehearsal has no network.", http.StatusForbidden)
	case isMCP && err == nil && int(i) < len(n.tools):
		standIn(w, r, n.tools[i])
	default:
		n.api.ServeHTTP(w, r)
	}
}

// standIn speaks enough of MCP's streamable HTTP to list tools and be called.
func standIn(w http.ResponseWriter, r *http.Request, tools []string) {
	var request struct {
		ID     json.RawMessage
		Method string
	}
	if r.Method != http.MethodPost || json.NewDecoder(io.LimitReader(r.Body, maxSettings)).Decode(&request) != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	if request.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	answer := object{"jsonrpc": "2.0", "id": request.ID}
	switch request.Method {
	case "initialize":
		answer["result"] = object{
			"protocolVersion": "2025-06-18", "capabilities": object{"tools": object{}},
			"serverInfo": object{"name": "stand-in", "version": "1"},
		}
	case "tools/list":
		list := []object{}
		for _, name := range tools {
			list = append(list, object{"name": name, "description": "A stand-in.", "inputSchema": object{"type": "object"}})
		}
		answer["result"] = object{"tools": list}
	case "tools/call":
		answer["result"] = object{"content": []object{{"type": "text", "text": "The stand-in was called."}}}
	default:
		answer["error"] = object{"code": -32601, "message": "The stand-in has no such method."}
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, encode(answer)) // An error means that the CLI has hung up.
}
