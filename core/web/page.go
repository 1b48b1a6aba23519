package web

import (
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/text"
)

//go:embed assets templates
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"plain": text.Plain, "line": text.Line, "count": text.Count, "duration": text.Duration, "segment": url.PathEscape,
		"markdown": markdown, "web": webAddress, "remedy": remedy, "ticks": ticks, "sign": sign, "strip": strip, "cost": cost, "gist": gist,
		"number": func(n int) string { return humanize.Comma(int64(n)) },
	}).ParseFS(files, "templates/*.html"))
})

// view is what a template is given.
type view[T any] struct {
	clock
	Title, Section string
	Daemon         *report.Daemon
	ReadOnly       bool
	// Refresh is how many seconds the page waits before it asks again.
	Refresh int
	Page    T
}

// request is what a page is built from. The page may change its title and its pace.
type request struct {
	*http.Request
	clock
	reader  *report.Reader
	title   string
	refresh int
}

func (r *request) query(name string) string { return r.URL.Query().Get(name) }

// link is this page with parameters changed, as name and value in turn.
func (r *request) link(changes ...string) string {
	values := r.URL.Query()
	for i := 0; i < len(changes); i += 2 {
		if values.Del(changes[i]); changes[i+1] != "" {
			values.Set(changes[i], changes[i+1])
		}
	}
	return (&url.URL{Path: r.URL.Path, RawQuery: values.Encode()}).String()
}

func page[T any](s *Server, name string, build func(*request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, asked *http.Request) {
		s.engine.Refresh()
		reader := s.engine.Report()
		r := &request{Request: asked, reader: reader, clock: clock{time.Now().In(reader.File.Zone)}, refresh: 5}
		content, err := build(r)
		if err != nil {
			code := api.StatusOf(err)
			render(w, code, "error", view[string]{r.clock, http.StatusText(code), "", reader.Daemon, s.options.ReadOnly, 5, text.Sentence(err)})
			return
		}
		render(w, http.StatusOK, name, view[T]{r.clock, r.title, name, reader.Daemon, s.options.ReadOnly, r.refresh, content})
	}
}

func noPage(r *request) (struct{}, error) {
	return struct{}{}, report.Refusal(core.ErrNotFound, "there is no page at %s", text.Line(r.URL.Path, 200))
}

func render[T any](w http.ResponseWriter, code int, name string, v view[T]) {
	var b strings.Builder
	if err := templates().ExecuteTemplate(&b, name, v); err != nil {
		api.WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	// No control character leaves, whichever field it was in. The escapes go
	// first, so that a sequence that one field opens cannot swallow markup.
	_, _ = io.WriteString(w, text.Plain(strings.ReplaceAll(b.String(), "\x1b", ""))) // The client has gone.
}

// clock writes times in the file's zone.
type clock struct{ Now time.Time }

// When is an instant, as briefly as is clear today.
func (c clock) When(t time.Time) string {
	t = t.In(c.Now.Location())
	layout := "15:04"
	switch day := t.Format(time.DateOnly); {
	case day == c.Now.Format(time.DateOnly):
		layout = "today " + layout
	case day == c.Now.AddDate(0, 0, -1).Format(time.DateOnly):
		layout = "yesterday " + layout
	case day == c.Now.AddDate(0, 0, 1).Format(time.DateOnly):
		layout = "tomorrow " + layout
	case t.Sub(c.Now).Abs() < 180*24*time.Hour:
		layout = "Mon 2 Jan " + layout
	default:
		layout = "2 Jan 2006 " + layout
	}
	return t.Format(layout)
}

// Exactly is an instant in full.
func (c clock) Exactly(t time.Time) string {
	return t.In(c.Now.Location()).Format("Mon 2 Jan 2006, 15:04:05")
}

// Relative is how far an instant is from now.
func (c clock) Relative(t time.Time) string {
	d := t.Sub(c.Now).Abs()
	if d >= time.Minute {
		d = d.Truncate(time.Minute)
	}
	switch {
	case d < time.Second:
		return "now"
	case t.After(c.Now):
		return "in " + text.Duration(d.Truncate(time.Second))
	}
	return text.Duration(d.Truncate(time.Second)) + " ago"
}

func cost(r *job.Run) string {
	switch {
	case r.Kind != job.KindAgent || r.StartedAt == nil:
		return ""
	case r.CostEstimated:
		return "~" + r.Cost.String()
	}
	return r.Cost.String()
}

// gist is a run's message or else its result, as one line without Markdown's marks.
func gist(r *job.Run) string {
	if r.Message != "" || r.Kind != job.KindAgent {
		return text.Line(cmp.Or(r.Message, r.Result), 140)
	}
	return strings.NewReplacer("**", "", "`", "").Replace(strings.TrimLeft(text.Line(r.Result, 140), "# "))
}

// remedy sets the commands and settings of a remedy apart, to be copied.
func remedy(content string) template.HTML {
	var b strings.Builder
	for line := range strings.Lines(text.Plain(content)) {
		line, command := strings.TrimSpace(line), ""
		if at := max(strings.LastIndex(line, ": orchestrator "), strings.LastIndex(line, ":  ")); at >= 0 {
			line, command = line[:at+1], " <code>"+template.HTMLEscapeString(strings.TrimSpace(line[at+1:]))+"</code>"
		}
		fmt.Fprint(&b, "<p>", ticks(line), command, "</p>")
	}
	return template.HTML(b.String())
}

// ticks sets what is between backticks as code.
func ticks(content string) template.HTML {
	parts := strings.Split(template.HTMLEscapeString(text.Plain(content)), "`")
	for i := 1; i < len(parts); i += 2 {
		if i < len(parts)-1 {
			parts[i] = "<code>" + parts[i] + "</code>"
		} else {
			parts[i] = "`" + parts[i]
		}
	}
	return template.HTML(strings.Join(parts, ""))
}
