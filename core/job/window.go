package job

import "fmt"

// Window is the part of each day in which a job may work by itself, in minutes
// after midnight on the job's wall clock. It wraps when Close is before Open.
// The zero Window is the whole day.
type Window struct {
	Open  int `json:"open"`
	Close int `json:"close"`
}

// IsZero reports whether the job has no window.
func (w Window) IsZero() bool { return w.Open == w.Close }

func (w Window) String() string {
	return fmt.Sprintf("%02d:%02d-%02d:%02d", w.Open/60, w.Open%60, w.Close/60, w.Close%60)
}
