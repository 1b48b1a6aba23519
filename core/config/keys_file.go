package config

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

func defaultFile() *File {
	return &File{
		MaxAgents: 2, MaxCommands: 256,
		Retain: 90 * 24 * time.Hour, RetainSize: 5e9, KeepAwake: "running",
		Budget: job.Budget{Caps: job.Caps{Daily: 20 * job.Dollar}, QuotaPercent: 80},
	}
}

func sections() []string {
	return []string{"jobs", "defaults", "budget", "notify", "plugins", "web", "fleet"}
}

func isSection(name string) bool { return slices.Contains(sections(), strings.ToLower(name)) }

var topKeys = sync.OnceValue(func() keys[File] {
	return keys[File]{
		field("timezone", zone(), func(f *File) *string { return &f.Timezone },
			"An IANA name such as `Europe/Berlin`, for schedules and for the budget's day and month").otherwise("the machine's"),
		field("max_agents", whole(1, 1000, ""), func(f *File) *int { return &f.MaxAgents },
			"Agent runs at once on a machine; the rest wait their turn in order"),
		field("max_commands", whole(1, 100_000, ""), func(f *File) *int { return &f.MaxCommands },
			"Command runs at once on a machine"),
		field("claude", program(), func(f *File) *string { return &f.Claude },
			"The Claude Code CLI").otherwise("found on PATH or where its installers put it"),
		field("state_dir", path(), func(f *File) *string { return &f.StateDir },
			"Database, logs and secrets. `--state-dir` overrides it").otherwise("a folder for this file under the user's state directory"),
		field("retain", orNone(duration()), func(f *File) *time.Duration { return &f.Retain },
			"How long history, logs and the CLI's transcripts of runs are kept; `none` is for ever. Spend that a budget still counts is never dropped"),
		field("retain_size", orNone(size()), func(f *File) *int64 { return &f.RetainSize },
			"The most room that they may take; the oldest go first"),
		field("keep_awake", choice("running", "always", "never"), func(f *File) *string { return &f.KeepAwake },
			"When to keep the machine from idle sleep"),
	}
})

var budgetKeys = sync.OnceValue(func() keys[job.Budget] {
	return keys[job.Budget]{
		field("daily_usd", orNone(money()), func(b *job.Budget) *job.Money { return &b.Daily },
			"The most that all jobs together may spend in a day"),
		field("monthly_usd", orNone(money()), func(b *job.Budget) *job.Money { return &b.Monthly },
			"The same for a calendar month"),
		field("quota_percent", whole(1, 100, "%"), func(b *job.Budget) *int { return &b.QuotaPercent },
			"On a subscription, no agent starts above this share of the 5-hour or 7-day allowance"),
		field("allow_overage", boolean(), func(b *job.Budget) *bool { return &b.AllowOverage },
			"Let agents run on a subscription's paid overage"),
	}
})

var webKeys = sync.OnceValue(func() keys[Web] {
	return keys[Web]{
		field("listen", listen(), func(w *Web) *string { return &w.Listen },
			"Where the daemon serves the dashboard and the API: a port, or a loopback address and a port").otherwise("no port is opened"),
		field("hosts", listOf(textual("name", checkHost)), func(w *Web) *[]string { return &w.Hosts },
			"Further Host names to accept, for a reverse proxy"),
	}
})

var fleetKeys = sync.OnceValue(func() keys[Fleet] {
	return keys[Fleet]{
		field("database", value(), func(f *Fleet) *job.Value { return &f.Database },
			"The PostgreSQL database that a fleet's machines share").otherwise("SQLite in the state folder"),
	}
})

var pluginKeys = sync.OnceValue(func() keys[job.Plugin] {
	return keys[job.Plugin]{
		field("command", command(), func(p *job.Plugin) *job.Command { return &p.Command },
			"Starts the plugin, in the configuration's folder").otherwise("required"),
		env(func(p *job.Plugin) *environment { return &p.Env }, "Variables for the plugin"),
		field("sha256", textual("text", checkSHA256), func(p *job.Plugin) *string { return &p.SHA256 },
			"The plugin starts only if its program has this checksum"),
	}
})

func listen() form[string] {
	return scalar("address", typed("string", "integer"), func(s string) (string, error) {
		if !strings.Contains(s, ":") {
			s = "127.0.0.1:" + s
		}
		host, port, err := net.SplitHostPort(s)
		if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil {
			return "", errors.New(`write an address and a port, such as "127.0.0.1:7777"`)
		}
		// A name could resolve to anything, so localhost is not looked up.
		if strings.EqualFold(host, "localhost") {
			host = "127.0.0.1"
		}
		if ip, err := netip.ParseAddr(host); err != nil || !ip.IsLoopback() {
			return "", fmt.Errorf(`%s could be reached from other machines; write "127.0.0.1:%s", and reach it through an SSH tunnel or a reverse proxy`, text.TOMLString(s), port)
		}
		return net.JoinHostPort(host, port), nil
	}, quoteIfSet)
}

func checkHost(_ *loader, s string) (string, error) {
	if s = strings.ToLower(strings.TrimSpace(s)); strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789.-_:[]") != "" {
		return "", fmt.Errorf(`write one host name with no scheme, path or wildcard, such as "jobs.example.com", not %s`, text.TOMLString(s))
	}
	return s, nil
}

func checkSHA256(_ *loader, s string) (string, error) {
	s = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "sha256:")
	if sum, err := hex.DecodeString(s); err != nil || len(sum) != 32 {
		return "", errors.New("write the 64 hexadecimal digits that sha256sum or Get-FileHash prints")
	}
	return s, nil
}
