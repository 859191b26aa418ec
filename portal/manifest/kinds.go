package manifest

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// completeMapping keeps the published API while its description and headers are the
// same, and then takes over the stored rules if the stated ones come to the same.
func (r *run) completeMapping(m, stored *mapping.Mapping) (_ []string, err error) {
	r.standInForMapping(m, stored)
	if source, ok := r.published[m.Name]; ok && (stored == nil || stored.Digest != source.digest) {
		if m.API, err = source.api(); err != nil {
			return nil, err
		}
	}
	if stored != nil && slices.Equal(publish.HiddenNames(*m, stored.Hide), stored.Hide) {
		m.Hide, m.Show = stored.Hide, nil
	}
	if stored == nil || m.API == nil && txn.Same(m.Endpoints, stored.Endpoints) {
		return nil, nil
	}
	id, err := r.tx.ID(txn.Mapping, stored.Name)
	if err != nil {
		return nil, err
	}
	published, err := toolrows.API(r.tx, id)
	if m.API != nil && errors.Is(err, txn.ErrUnreadable) {
		r.mended = true
		r.warnf(Incomplete, "The stored description of mapping %q is unreadable, so the toolsets that use it are not compared with what they were.", m.Name)
		return []string{"source: republished, because the stored description is unreadable"}, nil
	} else if err != nil {
		return nil, err
	}
	if m.API != nil && !sameSource(published.Source, m.API.Source) {
		return []string{"source: republished from a changed description"}, nil
	}
	if m.API != nil && !sameHeaders(published, m.API) {
		return []string{"source: republished, for headers that the description requires"}, nil
	}
	if m.API = nil; publish.Unchanged(r.tx.Sources, m.Endpoints, publish.Version{Mapping: *stored, Description: published}) {
		m.Endpoints = stored.Endpoints
	}
	return nil, nil
}

func completeClient(c, stored *clientapp.Client) ([]string, error) {
	if stored != nil {
		c.Active = cmp.Or(c.Active, stored.Active)
	}
	return nil, nil
}

// completeToolset takes over the stored status, and each stored list of endpoints
// that selects the same as the stated one.
func (r *run) completeToolset(t, stored *toolset.Toolset) ([]string, error) {
	t.Mappings = slices.Clone(t.Mappings)
	if r.standInForBindings(t, stored); stored == nil {
		return nil, nil
	}
	t.Status = cmp.Or(t.Status, stored.Status)
	for i, b := range t.Mappings {
		s := publish.Selection{Include: b.Include, Exclude: b.Exclude, Stored: bindingOf(*stored, b.Mapping).Include}
		keys, problems := slices.Compact(slices.Sorted(slices.Values(b.Include))), problem.List(nil)
		if !s.ByKeysAlone() || b.Withhold != nil || slices.Contains(keys, toolset.AllEndpoints) {
			m, err := txn.Of(r.admin.Mappings()).Find(r.tx, b.Mapping)
			if txn.Failed(err) {
				return nil, err
			}
			if err != nil {
				continue // Saving reports that.
			}
			if b.InstructionsOf(m.Value) != "" {
				t.Mappings[i].Instructions = new(true)
			}
			t.Mappings[i].Withhold = publish.Withhold(b.Withhold, b.Exclude, m.Value)
			if keys, problems, err = s.Keys(r.tx, m); err != nil {
				return nil, err
			}
		}
		if len(problems) == 0 && slices.Equal(keys, s.Stored) {
			t.Mappings[i].Include, t.Mappings[i].Exclude = s.Stored, nil
		}
	}
	return nil, nil
}

// bindingOf returns the toolset's binding of a mapping, or the zero Binding.
func bindingOf(t toolset.Toolset, mappingName string) toolset.Binding {
	if i := slices.IndexFunc(t.Mappings, func(b toolset.Binding) bool { return b.Mapping == mappingName }); i >= 0 {
		return t.Mappings[i]
	}
	return toolset.Binding{}
}

// sourceRefs lists what a mapping's source refers to.
func sourceRefs(m *Mapping, original Mapping) []txn.Ref {
	if m.API = original.API; m.Source == nil {
		return nil
	}
	m.Source = new(*m.Source)
	return []txn.Ref{{Kind: txn.Target, Field: &m.Source.Target}, {Kind: txn.AuthProfile, Field: &m.Source.Auth}}
}

// ruleRefs lists the rules that a toolset gives single tools.
func ruleRefs(t *Toolset, _ Toolset) (refs []txn.Ref) {
	for _, b := range t.Mappings {
		for _, o := range b.Overrides {
			refs = append(refs, txn.Ref{Kind: txn.Policy, Field: o.Policy}, txn.Ref{Kind: txn.AuthProfile, Field: o.Auth})
		}
	}
	return slices.DeleteFunc(refs, func(ref txn.Ref) bool { return ref.Field == nil })
}

func convert[From, To any](items []From, fn func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, fn(item))
	}
	return converted
}
