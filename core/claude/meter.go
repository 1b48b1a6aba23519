package claude

import (
	"cmp"
	"maps"
	"time"

	"example.com/orchestrator/core/claude/price"
	"example.com/orchestrator/core/job"
)

// systemTokens is about the size of the CLI's system prompt and tools.
const systemTokens = 3000

// meter follows what one process spends. The CLI's count is the authority for
// finished responses; list prices fill in until it is read, and for the unfinished.
type meter struct {
	model string
	// baseline is the conversation's cost before the prompt, if that is known.
	baseline *reading

	// counted is the cost of finished responses, and largest that of the dearest,
	// less the writing to the cache that was foreseen: that is not paid for twice.
	counted, largest job.Money
	// lost estimates output that was sent in streams which broke, and that the CLI does not count.
	lost job.Money
	// open is the main thread's response under way. context is the size of its
	// last one, and expected what the request now being sent should be billed for.
	open              *response
	context, expected price.Usage
	// cachedUntil is when the API forgets the context. hour means that it keeps it that long, at a higher price.
	cachedUntil time.Time
	hour        bool
	// cutSubagents is how many had a request under way at the interrupt.
	cutSubagents int

	// exact is the CLI's final count, once settled is set.
	exact   job.Money
	byModel map[string]job.Money
	settled bool
}

type response struct {
	started bool
	usage   price.Usage
	bytes   int
}

// spent is the cost so far, without the responses under way.
func (m *meter) spent() job.Money {
	if m.settled {
		return m.exact + m.lost
	}
	return m.counted + m.lost
}

// cached takes the usage of the main thread's latest request, and when it was made.
func (m *meter) cached(u price.Usage, at time.Time) {
	if u.CacheWrite+u.CacheWriteHour > 0 {
		m.hour = u.CacheWriteHour > 0
	}
	life := 5 * time.Minute
	if m.hour {
		life = time.Hour
	}
	// By the wall clock, since the cache expires while the machine sleeps too.
	m.context, m.cachedUntil = u, at.Round(0).Add(life)
}

// next is the input of the main thread's next request, with so many bytes of new text.
func (m *meter) next(bytes int) price.Usage {
	known, fresh := m.context.Prompt(), m.context.Output+price.Tokens(bytes)
	if m.cold() {
		known, fresh = 0, known+fresh
	}
	if m.hour {
		return price.Usage{CacheRead: known, CacheWriteHour: fresh}
	}
	return price.Usage{CacheRead: known, CacheWrite: fresh}
}

func (m *meter) cold() bool { return !time.Now().Before(m.cachedUntil) }

func (m *meter) request() {
	m.abandon()
	m.open = &response{usage: m.expected}
	// Behind a gateway that does not cache, all of it is paid for again.
	if m.context.Input > m.expected.CacheRead/2 && !m.cold() {
		m.open.usage.Input, m.open.usage.CacheRead = m.expected.CacheRead, 0
	}
}

func (m *meter) start(msg *message) {
	m.abandon()
	m.model = cmp.Or(msg.Model, m.model)
	m.open = &response{started: true, usage: msg.Usage.over(price.Usage{})}
	m.cached(m.open.usage, time.Now())
}

func (m *meter) stream(bytes int) {
	if m.open != nil {
		m.open.bytes += bytes
	}
}

func (m *meter) end(u usage) {
	if m.open == nil {
		return
	}
	rates, used := price.Of(m.model), u.over(m.open.usage)
	m.counted += rates.Cost(used)
	m.context, m.open = used, nil

	foreseen := m.expected.CacheWrite + m.expected.CacheWriteHour
	short := min(foreseen, used.CacheWrite)
	long := min(foreseen-short, used.CacheWriteHour)
	used.CacheRead, used.CacheWrite, used.CacheWriteHour = used.CacheRead+short+long, used.CacheWrite-short, used.CacheWriteHour-long
	m.largest = max(m.largest, rates.Cost(used))
}

// unstreamed takes a response that came whole, as when the CLI gives up on streaming.
func (m *meter) unstreamed(msg *message) {
	if m.open != nil && !m.open.started {
		m.start(msg)
		m.end(msg.Usage)
	}
}

// abandon closes a request that failed. One that the API refused is free; for a
// stream that broke, the CLI counts the input and not the output.
func (m *meter) abandon() {
	if m.open != nil && m.open.started {
		rates := price.Of(m.model)
		m.counted += rates.Cost(m.open.usage)
		m.lost += rates.Cost(price.Usage{Output: price.Tokens(m.open.bytes)})
	}
	m.open = nil
}

// read takes the CLI's count, to which at most so many responses have been added.
func (m *meter) read(r *reading, responses int) {
	if r == nil || m.baseline == nil {
		return
	}
	own := job.Dollars(r.Total - m.baseline.Total)
	m.largest = max(m.largest, (own-m.counted)/job.Money(max(responses, 1)))
	m.counted = max(own, 0)
}

// settle takes the cost from a result.
func (m *meter) settle(e *event) {
	switch {
	case len(e.Own) > 0:
		for model, usage := range e.Own {
			m.byModel[model] += job.Dollars(usage.Cost)
			m.exact += job.Dollars(usage.Cost)
		}
	case m.baseline != nil:
		m.exact = max(m.exact, job.Dollars(e.Total-m.baseline.Total))
	case e.Own == nil && e.Total > 0:
		return // The total has earlier attempts in it, and nothing says how much.
	}
	m.settled = true
}

// last takes a reading from after the result, which has what subagents spent since.
func (m *meter) last(r *reading) {
	if r == nil || m.baseline == nil {
		return
	}
	if own := job.Dollars(r.Total - m.baseline.Total); own > m.exact {
		m.exact, m.settled = own, true
		for model, usage := range r.Models {
			m.byModel[model] = job.Dollars(usage.Cost - m.baseline.Models[model].Cost)
		}
	}
}

// charge is what the process cost in the end. floor is the least to charge if it never said.
func (m *meter) charge(floor job.Money) (cost job.Money, byModel map[string]job.Money, estimated bool) {
	rates := price.Of(m.model)
	cut := job.Money(m.cutSubagents) * max(m.largest, rates.Cost(m.context))
	if m.open != nil {
		usage := m.open.usage
		usage.Output = max(usage.Output, price.Tokens(m.open.bytes))
		cut += rates.Cost(usage)
	}
	cost = max(m.spent(), 0)
	switch {
	case !m.settled:
		cost, estimated = max(cost+cut, floor), true
	case cut > 0:
		// The CLI may have counted the start of a cut response, or none of it.
		cost, estimated = max(cost, m.counted+m.lost+cut), true
	case m.exact <= 0 && m.counted > 0:
		// Some endings report nothing, although responses were seen.
		cost, estimated = m.counted+m.lost, true
	default:
		estimated = m.lost > 0
	}
	if cost == 0 {
		return 0, nil, false
	}
	byModel, rest := maps.Clone(m.byModel), cost
	for _, part := range byModel {
		rest -= part
	}
	byModel[cmp.Or(m.model, "unknown")] += rest
	maps.DeleteFunc(byModel, func(_ string, part job.Money) bool { return part == 0 })
	return cost, byModel, estimated
}
