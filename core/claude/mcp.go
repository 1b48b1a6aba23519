package claude

import (
	"encoding/json"
	"slices"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

const maxMCPConfig = 1 << 20

type server struct{ Name, Status string }

// readServers gives the text of mcp_config, however it was saved, and the names of its servers.
func readServers(path string) (config string, names []string, err error) {
	if path == "" {
		return "", nil, nil
	}
	if config, err = text.ReadFile(path, maxMCPConfig); err != nil {
		return "", nil, err
	}
	var file struct {
		Servers map[string]json.RawMessage `json:"mcpServers"`
	}
	err = json.Unmarshal([]byte(config), &file)
	for name := range file.Servers {
		names = append(names, name)
	}
	slices.Sort(names)
	return config, names, err
}

// serversKnown takes the servers' status while the first request is held, so
// that a broken one costs nothing. The init event comes too late for that.
func (a *attempt) serversKnown(servers []server) {
	for _, name := range a.servers {
		i := slices.IndexFunc(servers, func(s server) bool { return s.Name == name })
		switch {
		case servers == nil:
		case i < 0:
			a.stop(a.r.badEntry(name, "Claude Code skipped it"))
		case servers[i].Status != "pending":
			a.check(a.r.checkServer(servers[i]))
		}
	}
	if !a.stopping {
		a.release(0)
	}
}

func (r *Request) checkServers(e *initEvent) *job.Verdict {
	if len(e.ServerErrors) > 0 {
		return new(r.badEntry(e.ServerErrors[0].Name, e.ServerErrors[0].Message))
	}
	for _, s := range e.Servers {
		if fault := r.checkServer(s); fault != nil {
			return fault
		}
	}
	return nil
}

func (r *Request) checkServer(s server) *job.Verdict {
	if s.Status == "connected" || s.Status == "disabled" {
		return nil
	}
	return new(job.Fail(job.ReasonMCP, "The MCP server %q did not start: its status is %s.", text.Line(s.Name, 100), text.Line(s.Status, 50)).
		Fix("Try its command or address from %s by hand. It gets only the variables in the job's env; if it is slow to start, set MCP_TIMEOUT there, in milliseconds.",
			r.Agent.MCPConfig))
}

func (r *Request) badEntry(name, why string) job.Verdict {
	return job.Fail(job.ReasonMCP, "The entry for the MCP server %q is not valid: %s", text.Line(name, 100), sentence(why)).
		Fix("Correct it in %s.", r.Agent.MCPConfig)
}
