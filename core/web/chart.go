package web

import (
	"fmt"
	"html/template"
	"math"
	"strings"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/text"
)

// svg is a drawing. Its widths are percentages, so it fits any screen and its text keeps its size.
type svg struct{ strings.Builder }

// draw is Fprintf with its strings escaped.
func (s *svg) draw(format string, args ...any) {
	for i, arg := range args {
		if words, ok := arg.(string); ok {
			args[i] = template.HTMLEscapeString(words)
		}
	}
	fmt.Fprintf(s, format, args...)
}

func (s *svg) end() template.HTML { return template.HTML(s.String() + "</svg>") }

// letter names a verdict's shape and colour: those of a job's strip, with R and Q for the unfinished.
func letter(status job.Status, reason job.Reason) string {
	switch status {
	case job.Running:
		return "R"
	case job.Queued:
		return "Q"
	}
	return queue.Letter(job.Verdict{Status: status, Reason: reason})
}

// badge is a verdict for the template of that name.
type badge struct{ Letter, Label string }

func sign(status job.Status, reason job.Reason) badge {
	b := badge{letter(status, reason), string(status)}
	if reason == job.ReasonNothingToDo {
		b.Label = "nothing to do"
	} else if reason != "" {
		b.Label += ": " + string(reason)
	}
	return b
}

// strip draws a job's recent verdicts, the newest on the right.
func strip(recent string) template.HTML {
	const places, pitch = 20, 8
	recent = recent[max(len(recent)-places, 0):]
	var s svg
	s.draw(`<svg class="strip" width="%d" height="20" role="img" aria-label="Last %s: %d succeeded, %d failed">`,
		places*pitch, text.Count(len(recent), "verdict"), strings.Count(recent, "S"), strings.Count(recent, "F"))
	for i := range places {
		shape := "none"
		if at := i - places + len(recent); at >= 0 {
			shape = recent[at : at+1]
		}
		s.draw(`<use href="#m-%s" x="%d" y="10"/>`, shape, i*pitch+pitch/2)
	}
	return s.end()
}

// meter is a share of a limit.
type meter struct {
	Name, Value, Note string
	// Used, Held and Line are percentages. Held is reserved on top of Used; Line, if set, is where agents stop.
	Used, Held, Line float64
	Capped, Near     bool
}

// Bar draws the meter.
func (m meter) Bar() template.HTML {
	var s svg
	used := min(max(m.Used, 0), 100)
	s.draw(`<svg class="meter near-%t" height="12" role="img" aria-label="%.0f%% used"><rect class="track" y="2" width="100%%" height="8" rx="4"/>`, m.Near, m.Used)
	s.draw(`<rect class="held" y="2" width="%.1f%%" height="8" rx="4"/><rect class="used" y="2" width="%.1f%%" height="8" rx="4"/>`, min(used+m.Held, 100), used)
	if m.Line > 0 {
		s.draw(`<line class="stop" x1="%.1f%%" x2="%.1[1]f%%" y2="12"><title>No agent starts above %.0[1]f%%</title></line>`, m.Line)
	}
	return s.end()
}

// bar is one column of a chart. Letter, if set, is the verdict of the run that Run names.
type bar struct {
	Value              float64
	Label, Title       string
	Letter, Run, Class string
}

// chart is columns over a scale, with a dashed line at a limit if that is near.
type chart struct {
	Name      string
	Bars      []bar
	Places    int
	Limit     float64
	LimitName string
	Format    func(float64) string
	// Round returns a round number that is at least its argument.
	Round func(float64) float64
}

func roundNumber(v float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(v)))
	for _, step := range []float64{1, 2, 3, 4, 6, 8} {
		if step*unit >= v {
			return step * unit
		}
	}
	return 10 * unit
}

func roundSeconds(v float64) float64 {
	for _, unit := range []float64{3600, 60} {
		if v > unit {
			return roundNumber(v/unit) * unit
		}
	}
	return roundNumber(v)
}

func seconds(v float64) string { return text.Duration(time.Duration(v * float64(time.Second))) }

func dollars(v float64) string { return strings.TrimSuffix(job.Dollars(v).String(), ".00") }

func (c chart) draw() template.HTML {
	const top, floor = 16.0, 140.0
	most := 0.0
	for _, b := range c.Bars {
		most = max(most, b.Value)
	}
	if most == 0 {
		return ""
	}
	limited, scale := c.Limit > 0 && c.Limit <= 3*most, c.Round(most)
	if limited {
		scale = c.Round(max(most, c.Limit))
	}
	y := func(v float64) float64 { return floor - v/scale*(floor-top) }
	var s svg
	s.draw(`<svg class="chart" height="162" role="img" aria-label="%s; the highest is %s">`, c.Name, c.Format(most))
	for _, v := range []float64{0, scale / 2, scale} {
		s.draw(`<line class="grid" x2="100%%" y1="%.0f" y2="%.0[1]f"/>`, y(v))
		if v > 0 {
			s.draw(`<text x="-8" y="%.0f" text-anchor="end">%s</text>`, y(v)+4, c.Format(v))
		}
	}
	pitch := 100 / float64(max(c.Places, len(c.Bars)))
	for i, b := range c.Bars {
		x, height := 100-float64(len(c.Bars)-i)*pitch, floor-y(b.Value)
		if b.Value > 0 || b.Letter != "" {
			height = max(height, 2)
		}
		tag := "g"
		if b.Run != "" {
			tag = "a"
			s.draw(`<a tabindex="-1" href="/runs/%s">`, b.Run)
		} else {
			s.draw("<g>")
		}
		s.draw(`<title>%s</title><rect class="hit" x="%.2f%%" width="%.2f%%" height="%.0f"/>`, b.Title, x, pitch, floor)
		s.draw(`<rect class="bar %s v-%s" x="%.2f%%" y="%.1f" width="%.2f%%" height="%.1f" rx="2"/>`, b.Class, b.Letter, x+pitch*0.16, floor-height, pitch*0.68, height)
		if b.Letter != "" && b.Letter != "S" {
			s.draw(`<use href="#m-%s" x="%.2f%%" y="%.1f"/>`, b.Letter, x+pitch/2, floor-height-8)
		}
		s.draw(`</%s>`, tag)
		if anchor := "middle"; b.Label != "" {
			if x += pitch / 2; i == len(c.Bars)-1 {
				anchor, x = "end", 100
			} else if i == 0 {
				anchor, x = "start", x-pitch/2
			}
			s.draw(`<text x="%.2f%%" y="158" text-anchor="%s">%s</text>`, x, anchor, b.Label)
		}
	}
	if limited {
		s.draw(`<line class="limit" x2="100%%" y1="%.0f" y2="%.0[1]f"/><text class="limit" x="100%%" y="%.0[2]f" text-anchor="end">%s %s</text>`,
			y(c.Limit), y(c.Limit)-5, c.LimitName, c.Format(c.Limit))
	}
	return s.end()
}
