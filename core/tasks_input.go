package core

import (
	"errors"
	"fmt"
	"strings"

	"example.com/orchestrator/core/inbox"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/text"
)

// takeTask claims and reads an inbox run's file. If it cannot, it gives the
// run its verdict and reports false.
func (e *Engine) takeTask(start queue.Start) bool {
	j := start.Job
	if start.Trigger == job.TriggerResume && start.Task != "" && j.Inbox != "" {
		// The conversation has the task, so the run can do without its file.
		if err := e.inboxOf(j).Reclaim(start.Task, start.Parent, start.ID); err != nil {
			e.log.WithError(err).WithField("run", start.ID).Warn("The task stays in failed")
		}
	}
	if start.Trigger != job.TriggerInbox {
		return true
	}
	task, err := inbox.Task{}, inbox.ErrGone
	if j.Inbox != "" {
		task, err = e.inboxOf(j).Claim(start.Task, start.ID)
	}
	if err == nil {
		start.Prompt, err = readTask(j, task)
	}
	switch {
	case errors.Is(err, inbox.ErrGone):
		start.Verdict = job.Verdict{Status: job.Canceled, Message: "The task was removed or changed before it could start."}
	case err != nil:
		start.Verdict = text.Verdict(job.ReasonStartFailed, err)
	}
	return err == nil
}

func readTask(j *job.Job, task inbox.Task) (string, error) {
	content, err := task.Read()
	if err != nil {
		return "", err
	}
	if content, err = taskInput(j, content); err != nil {
		return "", fmt.Errorf("%w, then move it back into the inbox", err)
	}
	return content, nil
}

// maxAgentTask is well within the limit on a prompt, whose refusal would pass for the job's fault.
const maxAgentTask = 4 << 20

// taskInput is what a job is given of a task: a command the very bytes, an agent the text.
func taskInput(j *job.Job, content string) (string, error) {
	if j.Agent == nil {
		return content, nil
	}
	prompt, err := text.Decode([]byte(content))
	switch {
	case err != nil:
		return "", err
	case blank(prompt):
		return "", errors.New("the task is empty; write what the agent is to do")
	case len(j.Agent.Prompt)+len(prompt) > maxAgentTask:
		return "", fmt.Errorf("the task is larger than an agent's limit of %d MiB; put the data in a file and name that in the task", maxAgentTask>>20)
	}
	return prompt, nil
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }
