package web

import (
	"time"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/text"
)

const retryPort = 2 * time.Second

// Keep is Listen for the daemon's own port. The jobs matter more than the
// port, so if it cannot be had, that needs a person and is tried again until Close.
func (s *Server) Keep(address string, log logrus.FieldLogger) error {
	if _, err := loopbackPort(address); err != nil {
		return err
	}
	open := func() bool {
		url, err := s.Listen(address)
		if err == nil {
			s.shut.Store(nil)
			log.Infof("The dashboard and the API are at %s; sign in with: orchestrator ui", url)
			return true
		}
		finding := &report.Finding{
			Title:   "The port of [web] listen is not open",
			Message: text.Sentence(err) + " Jobs run as usual. If another program has the port, it gets what scripts send there, with their token.",
			Remedy:  "Free the port, and the daemon takes it. Or change listen, and restart the daemon.",
		}
		if s.shut.Swap(finding) == nil {
			log.Errorf("%s. %s %s", finding.Title, finding.Message, finding.Remedy)
		}
		return false
	}
	if open() {
		return nil
	}
	go func() {
		for {
			select {
			case <-s.life.Done():
				return
			case <-time.After(retryPort):
				if open() {
					return
				}
			}
		}
	}()
	return nil
}

// amend adds to a status what only this server knows.
func (s *Server) amend(status *report.Status) {
	if finding := s.shut.Load(); finding != nil {
		status.Attention = append(status.Attention, *finding)
	}
}
