package web

import (
	"bytes"
	"html"
	"html/template"
	"io"
	"net/url"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	gold "github.com/yuin/goldmark/v2/renderer/html"

	"example.com/orchestrator/core/text"
)

// Some Markdown costs the square of its length. Past these bounds it is shown as plain text.
const (
	maxMarkdown = 32 << 10
	// maxCells bounds tables, whose short rows are padded.
	maxCells = 20_000
	// maxOpeners bounds the brackets and quote marks of a line, and maxGrowth the
	// HTML against its source, which a link that is referred to often multiplies.
	maxOpeners, maxGrowth = 200, 16
)

var markdownParser = sync.OnceValue(func() parser.Parser {
	return parser.New(parser.WithExtensions(extension.NewGFMParser()))
})

var markdownRenderer = sync.OnceValue(func() gold.Renderer {
	return gold.New(gold.WithExtensions(
		// The content policy forbids the default, a style attribute.
		extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		extension.NewStrikethroughHTMLRenderer(), extension.NewTaskListItemHTMLRenderer(), inert{}))
})

// inert shows HTML as the text that it is and an image as a link, and links only to the web.
type inert struct{}

func (inert) RendererOptions(*gold.Config) []gold.Option {
	draw := gold.NodeRendererFunc(func(w io.Writer, source []byte, node ast.Node, entering bool, _ renderer.Context) (ast.WalkStatus, error) {
		var open, end string
		switch n := node.(type) {
		case *ast.HTMLBlock:
			open, end = "<pre>"+escaped(n.Value, source), "</pre>"
		case *ast.RawHTML:
			open = escaped(n.Value, source)
		case *ast.Link:
			open, end = anchor(n.Destination.Value(source))
		case *ast.AutoLink:
			open, end = anchor(n.Destination.Value(source))
			open += escaped(n.Label, source)
		case *ast.Image:
			open, end = anchor(n.Destination.Value(source))
			open, end = open+"[image: ", "]"+end
		}
		if !entering {
			open = end
		}
		_, err := io.WriteString(w, open)
		return ast.WalkContinue, err
	})
	return []gold.Option{gold.WithNodeRenderers(map[ast.NodeKind]gold.NodeRenderer{
		ast.KindHTMLBlock: draw, ast.KindRawHTML: draw, ast.KindLink: draw, ast.KindAutoLink: draw, ast.KindImage: draw,
	})}
}

func escaped(value interface {
	WriteTo(io.Writer, []byte) (int, error)
}, source []byte) string {
	var b strings.Builder
	_, _ = value.WriteTo(&b, source) // A builder cannot fail.
	return html.EscapeString(b.String())
}

func anchor(address string) (open, end string) {
	if address = webAddress(address); address == "" {
		return "", ""
	}
	address = html.EscapeString(address)
	return `<a href="` + address + `" title="` + address + `" rel="noreferrer nofollow" target="_blank">`, "</a>"
}

// webAddress returns an http or https URL, and "" for anything else.
func webAddress(address string) string {
	if u, err := url.Parse(address); err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") {
		return u.String()
	}
	return ""
}

func tame(source []byte) bool {
	columns, lines := 0, 0
	for line := range bytes.Lines(source) {
		count := func(mark string) int { return bytes.Count(line, []byte(mark)) }
		if columns, lines = max(columns, count("|")), lines+1; count("[")+count(">") > maxOpeners {
			return false
		}
	}
	return len(source) <= maxMarkdown && columns*lines <= maxCells
}

type bounded struct {
	content bytes.Buffer
	limit   int
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.content.Len()+len(p) > b.limit {
		return 0, text.ErrTooLarge
	}
	return b.content.Write(p)
}

// markdown renders untrusted text.
func markdown(content string) template.HTML {
	source := []byte(text.Plain(content))
	b := bounded{limit: maxGrowth*len(source) + 1024}
	if !tame(source) || markdownRenderer().Render(&b, source, markdownParser().Parse(source)) != nil {
		return template.HTML("<pre>" + html.EscapeString(string(source)) + "</pre>")
	}
	return template.HTML(b.content.String())
}
