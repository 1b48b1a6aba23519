package notify

import (
	"bytes"
	"context"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"example.com/orchestrator/plugins/sdk"
)

// element is a part of an Adaptive Card.
type element struct {
	Schema  string    `json:"$schema,omitempty"`
	Type    string    `json:"type"`
	Version string    `json:"version,omitempty"`
	Body    []element `json:"body,omitempty"`
	Actions []element `json:"actions,omitempty"`
	Inlines []element `json:"inlines,omitempty"`
	Spacing string    `json:"spacing,omitempty"`
	Text    string    `json:"text,omitempty"`
	Weight  string    `json:"weight,omitempty"`
	Title   string    `json:"title,omitempty"`
	URL     string    `json:"url,omitempty"`
}

// cardLines uses TextRun, the one kind of text in a card that is not Markdown.
func cardLines(text, weight string) []element {
	var blocks []element
	spacing := ""
	for l := range strings.SplitSeq(text, "\n") {
		if strings.TrimSpace(l) == "" {
			spacing = ""
			continue
		}
		blocks = append(blocks, element{Type: "RichTextBlock", Spacing: spacing, Inlines: []element{{Type: "TextRun", Text: l, Weight: weight}}})
		spacing = "None"
	}
	return blocks
}

func cardSize(text string) int { return len(encode(cardLines(text, ""))) }

// sendTeams posts an Adaptive Card, which both Workflows and the older
// connectors take. shoutrrr knows only the connectors, and writes Markdown.
func (d *delivery) sendTeams(ctx context.Context, address string, m message, text string) error {
	card := element{
		Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Type: "AdaptiveCard", Version: "1.2",
		Body: append(cardLines(m.title, "Bolder"), cardLines(text, "")...),
	}
	for _, link := range m.links {
		card.Actions = append(card.Actions, element{Type: "Action.OpenUrl", Title: link.Title, URL: link.URL})
	}
	type attachment struct {
		ContentType string  `json:"contentType"`
		ContentURL  *string `json:"contentUrl"`
		Content     element `json:"content"`
	}
	answer, err := d.postJSON(ctx, address, nil, encode(struct {
		Type        string       `json:"type"`
		Attachments []attachment `json:"attachments"`
	}{"message", []attachment{{"application/vnd.microsoft.card.adaptive", nil, card}}}))
	// A connector reports a rate limit, among other errors, with a status of 200.
	if found := regexp.MustCompile(`HTTP error (\d{3})`).FindSubmatch(answer); found != nil {
		code, _ := strconv.Atoi(string(found[1])) // It is three digits.
		return d.rejected(&http.Response{StatusCode: code}, answer)
	}
	if bytes.Contains(answer, []byte("delivery failed")) {
		return sdk.Failf("Teams did not take the message: %s.", d.secrets.quote(string(answer)))
	}
	return err
}
