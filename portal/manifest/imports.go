package manifest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A publishedSource is a stated description that its mapping was published from
// already, and that so has not been imported.
type publishedSource struct {
	// digest is the mapping's when that was found.
	digest string
	// api imports it after all, for a mapping that someone has republished or deleted since.
	api func() (*mapping.API, error)
}

// importSources gives each stated mapping the API to publish it with, or nil to keep the stored one.
func (r *run) importSources(ctx context.Context) error {
	if err := r.findPublished(ctx); err != nil {
		return err
	}
	r.Mappings, r.unasked = slices.Clone(r.Mappings), map[string]*unaskedServer{}
	sound, room := len(r.problems) == 0, leastImported
	for i, m := range r.Mappings {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, isPublished := r.published[m.Name]; isPublished {
			r.Mappings[i].API = nil
			continue
		}
		if !sound && m.Source != nil && m.Source.Target != "" {
			continue // Its target or auth profile may be what is wrong.
		}
		api, err := r.importAPI(ctx, m)
		if err := r.note(fmt.Sprintf("mappings[%d]", i), err); err != nil {
			return err
		}
		r.Mappings[i].API = api
		if room -= growth(m.Source, api, err); room < 0 {
			return r.note(fmt.Sprintf("mappings[%d]", i), problem.List{{Path: "source", Message: "is the last that was read: " +
				"too many descriptions fail, or expand to many times their size; mend them, or apply fewer at a time"}})
		}
	}
	return nil
}

// The schemas that a manifest's descriptions yield may take leastImported bytes, and
// importedPerByte more for each byte of those. A short text can expand to all that an
// importer allows, so a manifest of many would take gigabytes.
const (
	leastImported   = 64 << 20
	importedPerByte = 4
	// failedImport is what one that fails is taken to have yielded.
	failedImport = 2 << 20
)

// growth returns how much more an import has yielded than its text accounts for.
func growth(s *Source, api *mapping.API, err error) (bytes int) {
	switch {
	case s == nil || s.Text == "":
		return 0
	case err != nil:
		return failedImport
	}
	for _, e := range api.Endpoints {
		bytes += len(encode(e))
	}
	for _, definition := range api.Definitions {
		bytes += len(definition)
	}
	for _, text := range s.Files {
		bytes -= importedPerByte * len(text)
	}
	return bytes - importedPerByte*len(s.Text)
}

func (r *run) findPublished(ctx context.Context) error {
	r.published = map[string]publishedSource{}
	if len(r.Mappings) == 0 || len(r.problems) > 0 {
		return nil
	}
	return txn.Of(r.admin).View(ctx, access.Viewer, func(tx *txn.Tx) error {
		for _, m := range r.Mappings {
			s := m.Source
			if s == nil || s.Text == "" || s.validate() != nil || s.mayRequireHeaders() {
				continue
			}
			// Whatever cannot be read here is imported, and then left to the transaction to report.
			stored, _ := txn.Table[mapping.Mapping]{Kind: txn.Mapping}.Find(tx, m.Name)
			source, _ := sourceOf(tx, m.Name)
			if sameSource(source, mapping.Source{Type: s.Type, Text: s.Text, Files: s.Files}) && hasAPI(tx, stored.ID) {
				r.published[m.Name] = publishedSource{stored.Value.Digest, sync.OnceValues(func() (*mapping.API, error) {
					return s.Import(ctx, r.gw, r.actor, r.Tenant)
				})}
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		return nil
	})
}

// hasAPI reports whether what was imported for a mapping is still a document, without the cost of decoding it.
func hasAPI(tx *txn.Tx, id string) bool {
	_, err := txn.Table[struct{}]{Kind: txn.API}.Get(tx, id)
	return err == nil
}

// sourceOf returns the description that the named mapping was published from.
func sourceOf(tx *txn.Tx, name string) (mapping.Source, error) {
	id, err := tx.ID(txn.Mapping, name)
	if err != nil {
		return mapping.Source{}, err
	}
	source, err := txn.Table[mapping.Source]{Kind: txn.Source}.Get(tx, id)
	return source.Value, err
}

func sameSource(a, b mapping.Source) bool {
	return a.Type != "" && a.Type == b.Type && a.Text == b.Text && maps.Equal(a.Files, b.Files)
}

// sameHeaders reports whether two imports agree on the headers of the endpoints that
// both have. One that the first release stored lacks some that its description requires.
func sameHeaders(a, b *mapping.API) bool {
	headers := func(r *mapping.REST) string {
		parameters := slices.DeleteFunc(slices.Clone(r.Parameters), func(p mapping.Parameter) bool { return p.In != mapping.InHeader })
		h := mapping.REST{Accept: r.Accept, Headers: r.Headers, Parameters: parameters}
		if r.Body != nil {
			h.Body = &mapping.Body{ContentTypes: r.Body.ContentTypes}
		}
		return encode(h)
	}
	bindings := map[string]*mapping.REST{}
	for _, e := range a.Endpoints {
		bindings[e.Key] = e.REST
	}
	return !slices.ContainsFunc(b.Endpoints, func(e mapping.Endpoint) bool {
		return e.REST != nil && bindings[e.Key] != nil && headers(e.REST) != headers(bindings[e.Key])
	})
}

// mayRequireHeaders reports whether the description names one of the headers that
// [sameHeaders] is about, other than in a longer word or a sentence.
func (s Source) mayRequireHeaders() bool {
	names := func(text string) bool {
		text = strings.ToLower(text)
		for _, header := range []string{"accept", "content-type", "content-encoding", "x-http-method", "x-method-override"} {
			for _, after := range strings.Split(text, header)[1:] {
				if after = strings.TrimLeft(after, " "); after == "" || after[0] < 'a' || after[0] > 'z' {
					return true
				}
			}
		}
		return false
	}
	return s.Type == mapping.OpenAPI && (names(s.Text) || slices.ContainsFunc(slices.Collect(maps.Values(s.Files)), names))
}
