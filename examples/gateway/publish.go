package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/portal/starter"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// maxNotes is how many skipped operations are printed.
const maxNotes = 10

// A publication is the API of -publish: a target, a mapping, a client application, a toolset
// and perhaps an auth profile, all of one name.
type publication struct {
	publishOptions
	manifest manifest.Manifest
	// described is nil for an MCP server, which is asked later.
	described *mapping.API
	// named reports that -name was given.
	named bool
	// broken are the tools whose calls may no longer work as they did.
	broken []string
	// notes are lines for whoever ran the command.
	notes []string
}

// readPublication reads the description and checks the flags, without a database.
// It returns nil if there is nothing to publish.
func readPublication(ctx context.Context, opts options) (*publication, error) {
	o := opts.publish
	if o.file == "" {
		return nil, nil
	}
	p := &publication{publishOptions: o, named: o.name != ""}
	source, route := manifest.Source{Type: mapping.MCP}, starter.Route{}
	if o.file != askServer {
		api, err := readDescription(ctx, o.file, &source)
		if err != nil {
			return nil, explain(o.file, err)
		}
		p.described, route = api, starter.RouteOf(api)
		p.name = cmp.Or(p.name, starter.Name(api.Title, strings.TrimSuffix(filepath.Base(o.file), filepath.Ext(o.file))))
	}
	target, err := p.chooseTarget(ctx, opts, route)
	if err != nil {
		return nil, err
	}
	if err := (clientapp.Client{Name: p.name}).Validate(); err != nil {
		return nil, usageError("-" + err.Error())
	}
	target.Name = p.name
	p.manifest = manifest.Manifest{
		Tenant:   o.tenant,
		Targets:  []manifest.Target{{Target: target}},
		Mappings: []manifest.Mapping{{Mapping: mapping.Mapping{Name: p.name}, Source: &source}},
		Clients:  []manifest.Client{{Client: clientapp.Client{Name: p.name}}},
	}
	if o.secret != "" {
		profile, err := o.profile(route.Auth)
		if err != nil {
			return nil, err
		}
		profile.Name, profile.Targets = p.name, []string{p.name}
		p.manifest.AuthProfiles = []manifest.AuthProfile{{AuthProfile: profile}}
		if o.auth.Type == "" && strings.EqualFold(profile.Header, "Authorization") {
			p.notef("The secret is sent as the whole Authorization header%s. To put \"Bearer \" before it, add -auth bearer.", ifAny(", of which the description says %.200q", route.AuthNote))
		}
	} else if route.Auth.Type != "" {
		p.notef("The description asks for a credential, and calls carry none. To send one, add -secret NAME.")
	}
	if o.file == askServer {
		source.Target, source.Auth = p.name, p.profileName()
	}
	return p, nil
}

// chooseTarget returns the target of the flags, without its name. It names the publication if nothing has.
func (p *publication) chooseTarget(ctx context.Context, opts options, route starter.Route) (mapping.Target, error) {
	if commands := slices.Sorted(maps.Keys(opts.commands)); p.file == askServer && len(commands) > 0 && !strings.Contains(p.target, "://") {
		if len(commands) == 1 {
			p.target = cmp.Or(p.target, commands[0])
		}
		if !slices.Contains(commands, p.target) {
			return mapping.Target{}, usageError("-target needs the server's URL, or the name of a -stdio command: " + strings.Join(commands, ", "))
		}
		p.name = cmp.Or(p.name, p.target)
		return mapping.Target{Command: p.target}, nil
	}
	if p.target == "" {
		return mapping.Target{}, usageError("-publish needs -target, with the API's base URL" + ifAny("; the description says %q", route.URL))
	}
	if err := checkTarget(ctx, p.target, opts.allowedNetworks); err != nil {
		return mapping.Target{}, err
	}
	address, _ := url.Parse(p.target) // It has been checked.
	if described, err := url.Parse(route.URL); err == nil && strings.Trim(described.Path, "/") != "" && strings.Trim(address.Path, "/") == "" {
		p.notef("-target has no path, and the description's server has %q. If calls get 404, add that.", described.Path)
	}
	p.name = cmp.Or(p.name, starter.Name(address.Hostname()))
	return mapping.Target{URL: p.target}, nil
}

func (p *publication) notef(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

func (p *publication) profileName() string {
	if p.secret == "" {
		return ""
	}
	return p.name
}

// ifAny formats a text, unless that is empty.
func ifAny(format, text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf(format, text)
}

// readDescription fills the source from a file, and the files that it refers to.
func readDescription(ctx context.Context, file string, source *manifest.Source) (*mapping.API, error) {
	if isWebURL(file) {
		return nil, errors.New("no description is fetched: save it, and give -publish the file")
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, errors.Unwrap(err) // The caller names the file.
	}
	defer f.Close()
	const enough = 32 << 20 // No importer takes more.
	text, err := io.ReadAll(io.LimitReader(f, enough))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	*source = manifest.Source{Type: starter.TypeOf(text), Text: string(text)}
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() { // A pipe has no files beside it.
		root, name, err := resolve(file)
		if err != nil {
			return nil, err
		}
		if *source, err = manifest.LoadSource(root, source.Type, name); err != nil { // It names files from the root.
			return nil, errors.New(strings.ReplaceAll(strings.TrimPrefix(err.Error(), "file: "), path.Dir(name)+"/", ""))
		}
	}
	api, err := source.Import(ctx, nil, access.Actor{}, "") // Only asking a server takes a gateway.
	if err == nil && len(api.Endpoints) == 0 {
		err = errors.New(strings.Join(append([]string{"it has no operation that can be published"}, skipped(api.Skipped)...), "\n  "))
	}
	return api, err
}

func skipped(notes []mapping.Note) (lines []string) {
	for _, n := range notes[:min(len(notes), maxNotes)] {
		lines = append(lines, fmt.Sprintf("Skipped %q: %s", n.Key, n.Reason))
	}
	if len(notes) > maxNotes {
		lines = append(lines, fmt.Sprintf("Skipped %d more.", len(notes)-maxNotes))
	}
	return lines
}

// checkTarget refuses a URL that no call could be sent to. A name that does not resolve may do so later.
func checkTarget(ctx context.Context, target string, allowed []netip.Prefix) error {
	if problems, ok := errors.AsType[problem.List](mapping.Target{Name: "target", URL: target}.Validate()); ok {
		return usageError("-target " + problems[0].Message)
	}
	u, _ := url.Parse(target) // It is valid.
	addresses := make([]netip.Addr, 1)
	var err error
	if addresses[0], err = netip.ParseAddr(u.Hostname()); err != nil {
		if addresses = nil; len(allowed) > 0 {
			addresses, _ = net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname())
		}
	}
	check := mcpgov.DialControl(allowed...)
	passes := func(a netip.Addr) bool { return check("tcp", netip.AddrPortFrom(a, 80).String(), nil) == nil }
	if len(addresses) > 0 && !slices.ContainsFunc(addresses, passes) {
		return usageError(fmt.Sprintf("-target is at an address that the gateway may not reach; if it should, add -allow-network %s", addresses[0].Unmap()))
	}
	return nil
}
