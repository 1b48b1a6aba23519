package claude

// Refusal is a call that did not go through, for Request.Refused.
type Refusal struct {
	// Call is the id that the call has in the log.
	Call string
	By   Refuser
	// Rule is the narrowest that would allow the call. If there is none, Advice says why.
	Rule, Advice string
}

// Refuser is what stood in a call's way.
type Refuser int

// The things that can.
const (
	// ByDefault means that nothing allowed the call, and nobody was there to ask.
	ByDefault Refuser = iota
	ByRule
	ByAbsence
	// ByModel is the classifier of auto mode.
	ByModel
)

// refuser reads the cause of a denial.
func (r *Request) refuser(cause string) Refuser {
	switch {
	case cause == deniedAbsent:
		return ByAbsence
	case cause == deniedByRule, cause == deniedInPart && r.mode() == "dontAsk":
		return ByRule
	case cause == "classifier":
		return ByModel
	}
	return ByDefault
}
