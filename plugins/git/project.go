package git

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	"example.com/orchestrator/plugins/git/internal/forge"
	"example.com/orchestrator/plugins/sdk"
)

// project finds the remote's forge, and a token for it.
func (d *delivery) project(ctx context.Context) (*forge.Project, error) {
	address, err := d.repo.Text(ctx, "remote", "get-url", "--", d.remote)
	if err != nil {
		return nil, err
	}
	written, err := d.repo.Maybe(ctx, "config", "--get", "remote."+d.remote+".url")
	if err != nil {
		return nil, err
	}
	// insteadOf expands a shorthand to a web address, or leads from one to a mirror or an SSH alias.
	remote := forge.ParseRemote(address)
	if w := forge.ParseRemote(written); remote.Host == "" || w.Scheme == "https" && remote.Scheme != "https" {
		remote = w
	}
	p, err := forge.Locate(remote, d.options.Forge, d.options.APIURL)
	if err != nil {
		return nil, err
	}
	if p.Token = strings.TrimSpace(d.token(ctx, p, remote)); p.Token == "" {
		return nil, sdk.Failf("Nothing was published, because there is no token for a pull request on %s.", p.Host()).
			Fix(`Make one with %s, store it with "orchestrator secret set %s", and add token = { secret = %q } to the git.publish step.`, p.Needs(), p.Kind, p.Kind)
	}
	if strings.ContainsFunc(p.Token, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }) {
		return nil, sdk.Failf("The token for %s has a space, a line break or an unusual character in it.", p.Host()).Fix("Store the token alone, as the forge showed it.")
	}
	return p, nil
}

func (d *delivery) token(ctx context.Context, p *forge.Project, remote *url.URL) string {
	if d.options.Token != "" {
		return d.options.Token
	}
	own := func(name string) string {
		for _, v := range slices.Backward(d.step.Env) {
			if value, ok := strings.CutPrefix(v, name+"="); ok {
				return value
			}
		}
		return ""
	}
	if token := p.TokenFromEnv(own, os.Getenv); token != "" {
		return token
	}
	// Asked as for a push, so that helpers which go by user or path find the same login.
	login := url.URL{Scheme: p.API.Scheme, Host: p.Host(), Path: "/" + p.Path + ".git"}
	if remote.Scheme == login.Scheme && strings.EqualFold(remote.Host, login.Host) {
		login = *remote
	}
	answer, _ := d.repo.Input(fmt.Sprintf("url=%s\n\n", &login)).Text(ctx, "credential", "fill") // It fails when there is none.
	for line := range strings.Lines(answer) {
		if password, ok := strings.CutPrefix(line, "password="); ok {
			return password
		}
	}
	return ""
}
