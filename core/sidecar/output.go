package sidecar

import (
	"bytes"
	"io"
	"strings"
	"sync"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/text"
	"example.com/orchestrator/plugins/sdk/pluginv1"
)

const (
	// A line is broken at longLine. Its last lineOverlap bytes wait for the rest,
	// because a secret may begin in them.
	longLine    = 256 << 10
	lineOverlap = 32 << 10
	// recentCalls is for how many calls a sidecar's output is still masked with the
	// secrets of one, since it may print them late.
	recentCalls = 8
)

// output takes all that a sidecar prints to logrus and to the current call's log.
type output struct {
	logger logrus.FieldLogger
	// marked gets an element when the sidecar marks the end of a call's stderr.
	marked chan struct{}

	mu      sync.Mutex
	current *audience
	recent  []audience
	// last and complaint are the call's last line, and its last that reads like a crash.
	last, complaint string
}

func newOutput(logger logrus.FieldLogger) *output {
	return &output{logger: logger, marked: make(chan struct{}, 1)}
}

func (o *output) attach(to *audience) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.current, o.last, o.complaint = to, "", ""
	o.recent = append(o.recent[max(0, len(o.recent)+1-recentCalls):], audience{masks: to.masks})
	select {
	case <-o.marked:
	default:
	}
}

func (o *output) detach() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.current = nil
}

func (o *output) mask(s string) string {
	o.mu.Lock()
	recent := o.recent
	o.mu.Unlock()
	for _, a := range recent {
		s = a.mask(s)
	}
	return s
}

// hide makes the plugin's text safe to show. Taking colours out can put a secret
// together again, so what that changes is masked twice.
func (o *output) hide(s string) string {
	s = o.mask(s)
	if plain := text.Plain(s); plain != s {
		return o.mask(plain)
	}
	return s
}

// quote makes the plugin's text fit in a sentence.
func (o *output) quote(s string) string {
	return strings.TrimSuffix(text.Line(o.hide(s), 300), ".")
}

// clue is the line that best explains a crash.
func (o *output) clue() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.complaint != "" {
		return o.complaint
	}
	return o.last
}

func (o *output) emit(line string) {
	line = o.hide(line)
	o.mu.Lock()
	defer o.mu.Unlock()
	fields := logrus.Fields{}
	if to := o.current; to != nil {
		if to.log != nil {
			_, _ = io.WriteString(to.log, line+"\n") // A full disk is for the log's owner to report.
		}
		if to.action != "" {
			fields["action"] = to.action
		}
		if to.run != nil {
			fields["job"], fields["run"] = to.run.Job, to.run.ID
		}
	}
	if strings.TrimSpace(line) == "" {
		return
	}
	o.logger.WithFields(fields).Info(line)
	o.last = line
	if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") || strings.Contains(line, "Error: ") {
		o.complaint = line
	}
}

func (o *output) emitStderr(line string) {
	line, marked := strings.CutSuffix(line, pluginv1.StderrMark)
	if !marked || line != "" {
		o.emit(line)
	}
	if marked {
		select {
		case o.marked <- struct{}{}:
		default:
		}
	}
}

func (o *output) stream(each func(string)) *lines { return &lines{each: each, mask: o.mask} }

// lines cuts one stream into lines, so that a secret is masked however it was
// split across writes. It is for one writer at a time.
type lines struct {
	each    func(string)
	mask    func(string) string
	partial []byte
}

func (l *lines) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		l.partial = append(l.partial, piece...)
		if piece[len(piece)-1] == '\n' {
			l.flush()
		} else if len(l.partial) > longLine {
			masked := l.mask(string(l.partial))
			cut := max(0, len(masked)-lineOverlap)
			l.each(masked[:cut])
			l.partial = append(l.partial[:0], masked[cut:]...)
		}
	}
	return len(p), nil
}

func (l *lines) flush() {
	if len(l.partial) > 0 {
		l.each(strings.TrimRight(string(l.partial), "\r\n"))
		l.partial = nil
	}
}
