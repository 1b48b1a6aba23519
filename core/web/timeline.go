package web

import (
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/schedule"
	"example.com/orchestrator/core/store"
)

// The timeline is the day before now and the day after, with one mark for each half hour.
const (
	reach = 24 * time.Hour
	cell  = 30 * time.Minute
	// gravity orders the letters. A half hour shows its gravest.
	gravity = "NSKCQRF"
)

func (c clock) place(t time.Time) float64 {
	return min(max(50+50*float64(t.Sub(c.Now))/float64(reach), 0), 100)
}

// Axis labels the timeline at every sixth hour.
func (c clock) Axis() template.HTML {
	var s svg
	s.draw(`<svg class="axis" height="18" role="img" aria-label="The last day and the next"><text class="now" x="50%%" y="13">now</text>`)
	y, m, d := c.Now.Date()
	for hour := -24; hour <= 48; hour += 6 {
		t := time.Date(y, m, d, hour, 0, 0, 0, c.Now.Location())
		label, class := t.Format("15:04"), "minor"
		if hour%24 == 0 {
			label = t.Format("Mon")
		}
		if hour%12 == 0 {
			class = ""
		}
		if x := c.place(t); x > 3 && x < 97 && (x < 42 || x > 58) {
			s.draw(`<text class="%s" x="%.1f%%" y="13">%s</text>`, class, x, label)
		}
	}
	return s.end()
}

func (c clock) lane(lane report.Lane, j *job.Job, status *report.JobStatus, slots *schedule.Schedule) template.HTML {
	var s svg
	s.draw(`<svg class="lane" height="32" role="img" aria-label="Runs in the last day: %d">`, len(lane.Runs))
	s.draw(`<rect class="past" width="50%%" height="32" rx="6"/><line class="rail" x1="50%%" x2="100%%" y1="16" y2="16"/>`)
	if !lane.Cut.IsZero() {
		s.draw(`<rect class="cut" y="10" width="%.1f%%" height="12"><title>Too many runs to draw: only the latest failures are marked here</title></rect>`, c.place(lane.Cut))
	}
	var gravest [reach / cell]*store.Point
	var counts [reach / cell]int
	weight := func(p *store.Point) int { return strings.Index(gravity, letter(p.Status, p.Reason)) }
	for i := range lane.Runs {
		p := &lane.Runs[i]
		at := min(max(int(c.Now.Sub(p.At)/cell), 0), len(gravest)-1)
		if counts[at]++; gravest[at] == nil || weight(p) > weight(gravest[at]) {
			gravest[at] = p
		}
	}
	// On a narrow screen marks overlap, so the gravest are drawn last.
	var cells []int
	for at, p := range gravest {
		if p != nil {
			cells = append(cells, at)
		}
	}
	slices.SortStableFunc(cells, func(a, b int) int { return weight(gravest[a]) - weight(gravest[b]) })
	for _, at := range cells {
		p := gravest[at]
		b, x, others := sign(p.Status, p.Reason), c.place(c.Now.Add(-time.Duration(at)*cell-cell/2)), ""
		if counts[at] > 1 {
			others = fmt.Sprintf(", and %d more in this half hour", counts[at]-1)
		}
		end := c.Now
		if p.Ended != nil {
			end = *p.Ended
		}
		if p.Status != job.Skipped && end.Sub(p.At) > cell {
			s.draw(`<line class="span v-%s" x1="%.2f%%" x2="%.2f%%" y1="16" y2="16"/>`, b.Letter, x, c.place(end))
		}
		s.draw(`<a tabindex="-1" href="/runs/%s"><title>%s, %s%s</title><use href="#m-%s" x="%.2f%%" y="16"/></a>`, p.ID, b.Label, c.When(p.At), others, b.Letter, x)
	}
	s.draw(`<line class="now" x1="50%%" x2="50%%" y1="-60" y2="92"/>`)
	for from := c.Now; status.Next != nil && status.Paused == ""; {
		next := slots.Next(from, status.Anchor)
		if next.IsZero() || next.Sub(c.Now) >= reach {
			break
		}
		from = c.Now.Add(next.Sub(c.Now).Truncate(cell) + cell)
		if schedule.InWindow(j.Window, next.Location(), next) {
			s.draw(`<use href="#m-slot" x="%.2f%%" y="16"><title>%s</title></use>`, c.place(from.Add(-cell/2)), c.When(next))
		}
	}
	return s.end()
}
