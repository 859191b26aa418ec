package publish

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// maxDefaultName leaves room in a tool's name for a toolset of 15 characters.
const maxDefaultName = 48

var illegalRun = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// assignNames gives every listing its default name and, where its rules give none, its
// name. An earlier default is kept; then a key that is a legal name is taken as
// it is; the rest are made from their keys. Each kind has names of its own.
func assignNames(listings, previous []mapping.Listing, problems *problem.List) {
	earlier := make(map[string]string, len(previous))
	for _, l := range previous {
		earlier[l.Key] = l.DefaultName
	}
	type name struct {
		kind mapping.Kind
		text string
	}
	taken := map[name]bool{}
	claim := func(l *mapping.Listing, n string) {
		if l.DefaultName == "" && !taken[name{l.Kind, n}] && len(n) <= maxDefaultName && names.Identifier(n) == nil {
			l.DefaultName, taken[name{l.Kind, n}] = n, true
		}
	}
	for _, propose := range []func(mapping.Listing) string{
		func(l mapping.Listing) string { return earlier[l.Key] },
		ownName,
		readable,
	} {
		for i, l := range listings {
			claim(&listings[i], propose(l))
		}
	}
	for i := range listings {
		for attempt := 0; listings[i].DefaultName == ""; attempt++ {
			claim(&listings[i], hashed(listings[i], attempt))
		}
	}
	byName := map[name]mapping.Listing{}
	for i, l := range listings {
		listings[i].Name = cmp.Or(l.Name, l.DefaultName)
		if other, clash := byName[name{l.Kind, listings[i].Name}]; clash {
			renamed := l.Key
			if l.Name == "" {
				renamed = other.Key
			}
			problems.Addf("endpoints."+renamed+".name", "the endpoints %q and %q would both be named %q", other.Key, l.Key, listings[i].Name)
		}
		byName[name{l.Kind, listings[i].Name}] = l
	}
}

// ownName returns a key without the kind that it starts with.
func ownName(l mapping.Listing) string {
	if l.Kind == "" {
		return l.Key
	}
	return strings.TrimPrefix(l.Key, string(l.Kind)+":")
}

// readable turns "GET /pets/{id}" into "get_pets_id", and "pets.list" into
// "pets_list". A key in another script gives way to the method and path.
func readable(l mapping.Listing) string {
	legal := func(s string) string { return strings.Trim(illegalRun.ReplaceAllString(s, "_"), "_") }
	key := ownName(l)
	if method, path, ok := strings.Cut(key, " /"); ok {
		key = strings.ToLower(method) + " " + path
	}
	return cmp.Or(legal(key), legal(strings.ToLower(l.Method)+" "+l.Path))
}

// hashed makes a readable name short and, on some attempt, unique. It keeps both
// ends, since long keys tend to differ at the end.
func hashed(l mapping.Listing, attempt int) string {
	sum := sha256.Sum256([]byte(l.Key + strings.Repeat("\x00", attempt)))
	suffix := "_" + hex.EncodeToString(sum[:3])
	stem, room := readable(l), maxDefaultName-len(suffix)
	if len(stem) > room {
		stem = stem[:room/2] + "_" + stem[len(stem)-(room-room/2-1):]
	}
	return stem + suffix
}
