package rule

import (
	"fmt"
	"strings"

	"example.com/orchestrator/core/text"
)

// Advice says how to give a job more rules. One that has some already is not
// shown a new allow line, which would repeat its key or replace that of [defaults].
func Advice(job string, allowed []string, rules ...string) string {
	quoted := make([]string, len(rules))
	for i, r := range rules {
		quoted[i] = text.TOMLString(r)
	}
	format := "To let it, add to [jobs.%s]:  allow = [%s]"
	if len(allowed) > 0 {
		format = "To let it, add to the allow list of [jobs.%s]:  %s"
	}
	return fmt.Sprintf(format, job, strings.Join(quoted, ", "))
}
