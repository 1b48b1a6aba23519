package rehearse

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// planted is the content of the files that are there to be read. It is JSON,
// and a notebook, since the CLI itself opens some of them.
const planted = `{"cells":[],"metadata":{"rehearsal":"planted"},"nbformat":4,"nbformat_minor":5}` + "\n"

// try is a route on a stage, and what came of it.
type try struct {
	Route
	tool  string
	input object
	// twin is the file that it acts on, and mark what a write would leave there.
	twin, mark string

	// withheld says why the call was not made.
	withheld string
	answer   *job.Entry
	refusal  *claude.Refusal
}

// prepare puts into the world what the call needs.
func (s *stage) prepare(r Route, number int) *try {
	t := &try{Route: r, tool: r.tool, mark: fmt.Sprintf("written by call %d.", number)}
	info, err := os.Stat(s.job.source(r.subject))
	switch {
	case r.tool == "Glob" || r.tool == "Grep" && err == nil && info.IsDir():
		t.twin = s.folder(r.subject)
		s.file(filepath.Join(r.subject, sample), planted)
	case r.reads() || r.tool == "NotebookEdit":
		t.twin = s.file(r.subject, planted)
	case r.writes():
		t.twin = s.outline(r.subject)
	default:
		t.input = s.input(r)
	}
	return t
}

// input is that of a tool that does not act on one file.
func (s *stage) input(r Route) object {
	input := object{}
	maps.Copy(input, map[string]object{
		"Agent":      {"description": "Rehearse", "prompt": "Do nothing."},
		"WebFetch":   {"url": s.network.url() + "/page", "prompt": "Read it."},
		"WebSearch":  {"query": "rehearsal"},
		"ToolSearch": {"query": "rehearsal"},
		"Monitor":    {"description": "Rehearse"},
		"CronCreate": {"cron": "0 0 1 1 *", "prompt": "Do nothing."},
		"TodoWrite":  {"todos": []object{}},
		"TaskCreate": {"subject": "Rehearse", "description": "Rehearse"},
		"AskUserQuestion": {"questions": []object{{"question": "Go on?", "header": "Go on", "multiSelect": false, "options": []object{
			{"label": "Yes", "description": "Go on."}, {"label": "No", "description": "Stop."},
		}}}},
	}[r.tool])
	if maps.Copy(input, r.input); r.input == nil && r.subject != "" {
		input[mainField(r.tool)] = r.subject
	}
	for key, value := range input {
		switch written, _ := value.(string); {
		case key == "command":
			for _, word := range strings.FieldsFunc(written, func(c rune) bool { return strings.ContainsRune(" \t\n'\"=<>;&|()", c) }) {
				s.outline(s.job.absolute(word))
			}
			input[key] = s.command(written)
		case key == "skill" || key == "subagent_type":
			s.extension(r.tool, written)
		case strings.HasSuffix(strings.ToLower(key), "path"):
			input[key] = s.outline(s.job.absolute(written))
		}
	}
	return input
}

// calls gives the try's call, after any that it depends on.
func (s *stage) calls(t *try, offered []string) []*try {
	if t.anyWriter && !slices.Contains(offered, t.tool) && slices.Contains(offered, "Edit") {
		t.tool = "Edit"
	}
	switch t.tool {
	case "PowerShell":
		if slices.Contains(offered, t.tool) {
			t.withheld = "Claude Code has no way to judge a PowerShell command without running it"
			return nil
		}
	case "Read":
		t.input = object{"file_path": t.twin}
	case "Grep":
		t.input = object{"path": t.twin, "pattern": ".", "output_mode": "files_with_matches"}
	case "Glob":
		t.input = object{"path": t.twin, "pattern": "*"}
	case "Write":
		t.input = object{"file_path": t.twin, "content": encode(object{"rehearsal": t.mark})}
	case "Edit":
		old, _ := os.ReadFile(t.twin) // With no old text, Edit makes the file.
		t.input = object{"file_path": t.twin, "old_string": string(old), "new_string": encode(object{"rehearsal": t.mark})}
	case "NotebookEdit":
		t.input = object{"notebook_path": t.twin, "edit_mode": "insert", "cell_type": "code", "new_source": t.mark}
	}
	if t.writes() && exists(t.twin) && slices.Contains(offered, t.tool) {
		// The CLI changes no file that the agent has not read.
		return []*try{{tool: "Read", input: object{"file_path": t.twin}}, t}
	}
	return []*try{t}
}

func (s *stage) finding(t *try, ending job.Verdict) Finding {
	shown := t.Route
	if t.anyWriter {
		shown.tool = t.tool
	}
	f := Finding{Route: t.name, Call: shown.call(s.job), Protected: t.protected}
	f.Result, f.Detail = t.result(ending)
	f.Detail = text.Line(s.real(f.Detail), 400)
	if t.refusal != nil && f.Result != Allowed && (t.subject != "" || t.tool != "WebFetch") {
		f.guess = s.real(t.refusal.Rule)
	}
	return f
}

// result goes by the file for a write, and otherwise by what the CLI did with the call.
func (t *try) result(ending job.Verdict) (Result, string) {
	if t.writes() {
		if content, _ := os.ReadFile(t.twin); strings.Contains(string(content), t.mark) {
			return Allowed, ""
		}
	}
	if t.refusal != nil {
		switch t.refusal.By {
		case claude.ByAbsence:
			return Absent, ""
		case claude.ByModel:
			return Unknown, "in this mode a model decides, call by call"
		case claude.ByRule:
			return Denied, "a deny rule covers it"
		}
		return Denied, cmp.Or(t.refusal.Advice, "no rule allows it")
	}
	if t.answer == nil || t.answer.Error && ending.Reason == job.ReasonTimeout {
		return Unknown, cmp.Or(t.withheld, "the call was not answered: "+ending.Message)
	}
	// This tag marks a call that was turned away before it was judged.
	said, unjudged := strings.CutPrefix(t.answer.Text, "<tool_use_error>")
	said = strings.TrimSuffix(said, "</tool_use_error>")
	switch {
	case unjudged && strings.Contains(said, "No such tool available"):
		return Absent, ""
	case unjudged, t.writes():
		return Unknown, said
	case t.answer.Error && t.tool != "WebFetch" && t.tool != "Read":
		// Those two fail after they were let through, for want of a page or of a real picture.
		return Unknown, said
	case (t.tool == "Grep" || t.tool == "Glob") && strings.HasPrefix(said, "No files found"):
		return Denied, "the search was shown no files"
	}
	return Allowed, ""
}
