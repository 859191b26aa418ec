package publish

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/mcpgov/mcpgov/internal/names"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// maxDefaultName leaves room in a tool's name for a toolset of 15 characters.
const maxDefaultName = 48

var illegalRun = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// name gives every listing its default name and, where its rules give none, its
// name. An earlier default is kept; then a key that is a legal name is taken as
// it is; the rest are made from their keys.
func name(listings, previous []mapping.Listing, problems *problem.List) {
	earlier := make(map[string]string, len(previous))
	for _, l := range previous {
		earlier[l.Key] = l.DefaultName
	}
	taken := map[string]bool{}
	for _, propose := range []func(key string) string{
		func(key string) string { return earlier[key] },
		func(key string) string { return key },
		readable,
		hashed,
	} {
		for i, l := range listings {
			if l.DefaultName != "" {
				continue
			}
			if n := propose(l.Key); !taken[n] && len(n) <= maxDefaultName && names.Identifier(n) == nil {
				listings[i].DefaultName, taken[n] = n, true
			}
		}
	}
	holders := map[string]mapping.Listing{}
	for i, l := range listings {
		listings[i].Name = cmp.Or(l.Name, l.DefaultName)
		if other, clash := holders[listings[i].Name]; clash {
			renamed := l.Key
			if l.Name == "" {
				renamed = other.Key
			}
			problems.Addf("endpoints."+renamed+".name", "the endpoints %q and %q would both be named %q", other.Key, l.Key, listings[i].Name)
		}
		holders[listings[i].Name] = l
	}
}

// readable turns "GET /pets/{id}" into "get_pets_id", and "pets.list" into "pets_list".
func readable(key string) string {
	if method, path, ok := strings.Cut(key, " /"); ok {
		key = strings.ToLower(method) + " " + path
	}
	return strings.Trim(illegalRun.ReplaceAllString(key, "_"), "_")
}

// hashed makes a readable name short and unique. It keeps both ends, since long
// keys tend to differ at the end.
func hashed(key string) string {
	sum := sha256.Sum256([]byte(key))
	suffix := "_" + hex.EncodeToString(sum[:3])
	stem, room := cmp.Or(readable(key), "operation"), maxDefaultName-len(suffix)
	if len(stem) > room {
		stem = stem[:room/2] + "_" + stem[len(stem)-(room-room/2-1):]
	}
	return stem + suffix
}
