package rule

import "strings"

// Tools lists the CLI's built-in tools. Some exist only on one system or with
// one kind of login.
func Tools() []string {
	return []string{
		"Agent", "AskUserQuestion", "Bash", "CronCreate", "CronDelete", "CronList", "Edit", "EnterPlanMode",
		"EnterWorktree", "ExitPlanMode", "ExitWorktree", "Glob", "Grep", "ListAgents", "ListMcpResourcesTool",
		"LSP", "Monitor", "NotebookEdit", "PowerShell", "Read", "ReadMcpResourceTool", "RemoteTrigger",
		"ReportFindings", "ScheduleWakeup", "SendMessage", "Skill", "Task", "TaskCreate", "TaskGet", "TaskList",
		"TaskStop", "TaskUpdate", "TodoWrite", "ToolSearch", "WebFetch", "WebSearch", "Workflow", "Write",
	}
}

// Shell reports whether a tool runs commands.
func Shell(tool string) bool { return tool == "Bash" || tool == "PowerShell" || tool == "Monitor" }

// Modes lists the values of permission_mode.
func Modes() []string {
	return []string{"dontAsk", "acceptEdits", "auto", "bypassPermissions", "manual", "plan"}
}

// Efforts lists the values of effort.
func Efforts() []string { return []string{"low", "medium", "high", "xhigh", "max"} }

// Canonical is the one name of a tool that has several: the CLI takes Agent,
// and reports it as Task.
func Canonical(tool string) string {
	if tool = spelled(tool); tool == "Task" {
		return "Agent"
	}
	return tool
}

// spelled gives a built-in tool its own letter case.
func spelled(name string) string {
	for _, tool := range Tools() {
		if strings.EqualFold(tool, name) {
			return tool
		}
	}
	return name
}
