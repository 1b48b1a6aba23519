package git

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/orchestrator/plugins/git/internal/inert"
)

// maxAnswer leaves room within GitHub's 65,536 characters for a body, were every character to be defused.
const maxAnswer = 20_000

// title is the user's own text, but a task's name is not.
func (d *delivery) title() string {
	p := d.step.Placeholders
	p.Task = inert.Text(p.Task)
	return cmp.Or(inert.Line(p.Fill(d.options.Title), 240), d.step.Run.Job)
}

func (d *delivery) answer() string {
	answer := strings.TrimSpace(inert.Plain(d.step.Run.Result))
	if runes := []rune(answer); len(runes) > maxAnswer {
		return fmt.Sprintf("%s\n\n[Cut short. For the rest: orchestrator show %s]", string(runes[:maxAnswer]), d.step.Run.ID)
	}
	return answer
}

func (d *delivery) commitMessage() string {
	message := d.title() + "\n\n"
	if answer := d.answer(); answer != "" {
		message += inert.Indented(answer) + "\n"
	}
	return message + fmt.Sprintf("Orchestrator-Job: %s\nOrchestrator-Run: %s\n", inert.Line(d.step.Run.Job, 200), d.step.Run.ID)
}

func (d *delivery) body() string {
	job := strings.ReplaceAll(inert.Line(inert.Text(d.step.Run.Job), 200), "`", "'")
	body := fmt.Sprintf("Made by orchestrator: job `%s`, run `%s`. The job's next run replaces the branch, unless someone has added to it.\n", job, d.step.Run.ID)
	if answer := d.answer(); answer != "" {
		body += "\n" + inert.Block(answer) + "\n"
	}
	return body
}
