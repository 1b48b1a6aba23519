// Package price knows what Claude's tokens cost at list price. Finished
// responses are charged by the CLI's own count; these prices bound and estimate
// the ones that have not finished.
package price

import (
	"math"
	"strings"

	"example.com/orchestrator/core/job"
)

// Usage counts the tokens of one response.
type Usage struct {
	Input, Output int
	CacheRead     int
	// CacheWrite is kept for five minutes and CacheWriteHour for an hour.
	CacheWrite, CacheWriteHour int
}

// Prompt is the size of the request.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite + u.CacheWriteHour }

// Rates are dollars for a million tokens, and so micro-dollars for one.
type Rates struct {
	Input, Output, CacheRead float64
	// Long multiplies all three for a prompt over 100,000 tokens, if it is set.
	Long float64
}

// models is searched in order for a part of the model's name.
var models = []struct {
	part  string
	rates Rates
}{
	{"opus-4-1", Rates{15, 75, 1.5, 0}},
	{"opus-4-0", Rates{15, 75, 1.5, 0}},
	{"opus-4-2025", Rates{15, 75, 1.5, 0}},
	{"opus-4", Rates{5, 25, 0.5, 0}},
	{"sonnet-4", Rates{3, 15, 0.3, 0}},
	{"haiku-4", Rates{1, 5, 0.1, 0}},
	{"opus", Rates{4, 20, 0.2, 0}},
	{"default", Rates{4, 20, 0.2, 0}},
	{"sonnet", Rates{2, 10, 0.1, 0}},
	{"haiku", Rates{0.1, 0.5, 0.01, 5}},
}

// Of gives the rates of a model's alias or id; "" is the CLI's default. A model
// that it does not know is priced like fable, the dearest current one.
func Of(model string) Rates {
	if model = strings.ToLower(model); model == "" {
		model = "default"
	}
	for _, m := range models {
		if strings.Contains(model, m.part) {
			return m.rates
		}
	}
	return Rates{Input: 8, Output: 40, CacheRead: 0.2}
}

// Cost prices one response.
func (r Rates) Cost(u Usage) job.Money {
	input := float64(u.Input) + 1.25*float64(u.CacheWrite) + 2*float64(u.CacheWriteHour)
	cost := input*r.Input + float64(u.Output)*r.Output + float64(u.CacheRead)*r.CacheRead
	if r.Long > 0 && u.Prompt() > 100_000 {
		cost *= r.Long
	}
	return job.Money(math.Round(cost))
}

// Buys is how many tokens of output an amount pays for, however long the prompt.
func (r Rates) Buys(amount job.Money) int { return int(float64(amount) / (r.Output * max(r.Long, 1))) }

// Tokens estimates the tokens in so many bytes of text.
func Tokens(bytes int) int { return (bytes + 3) / 4 }
