// Package auditsearch answers a person's query of the audit log. A store compares a record's
// fields as they were written, so this turns today's names into those, and checks what it finds.
package auditsearch

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// maxRead is the most records that are read at once to pass over those that do not match.
const maxRead = 1000

// A Search is a query that has been held against a tenant's configuration.
type Search struct {
	// query is the store's. It selects every record that matches, and perhaps others.
	query payloadlog.Query
	// tests tell those apart. They repeat the filters that a host's store may not have.
	tests []func(*payloadlog.Record) bool
}

// New returns the search of the transaction's actor, which unless it sees all records sees
// those of the publishers that it manages. A query that is wrong is a [problem.List].
func New(tx *txn.Tx, q payloadlog.Query, seesAll bool) (*Search, error) {
	s := &Search{query: q}
	s.query.Key, s.query.Toolset = "", ""
	if !seesAll {
		managed, err := tx.Managed()
		if err != nil {
			return nil, err
		}
		s.onlyPublishers(managed)
	}
	var problems problem.List
	for _, outcome := range append([]payloadlog.Outcome{q.Outcome}, q.Outcomes...) {
		problems.Add("outcome", outcome.Validate())
	}
	if len(problems) > 0 {
		return nil, problems
	}
	if len(q.Outcomes) > 0 {
		s.require(func(r *payloadlog.Record) bool { return slices.Contains(q.Outcomes, r.Outcome) })
	}
	if len(q.Outcomes) == 1 && q.Outcome == "" { // Every store has this filter.
		s.query.Outcome, s.query.Outcomes = q.Outcomes[0], nil
	}
	if q.Subject != "" {
		s.require(func(r *payloadlog.Record) bool { return r.Subject == q.Subject })
	}
	for _, narrow := range []func(*txn.Tx, payloadlog.Query) error{s.byToolset, s.byKey, s.byClient} {
		if err := narrow(tx, q); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Search) require(test func(*payloadlog.Record) bool) { s.tests = append(s.tests, test) }

// onlyPublishers narrows the search to the records of these, or to no record.
func (s *Search) onlyPublishers(ids []string) {
	before := s.query.PublisherIDs
	s.query.PublisherIDs = slices.DeleteFunc(append([]string{}, ids...), func(id string) bool { return before != nil && !slices.Contains(before, id) })
}

func (s *Search) byToolset(tx *txn.Tx, q payloadlog.Query) error {
	if q.Toolset == "" {
		return nil
	}
	ids, err := tx.PublishersCalled(q.Toolset)
	s.onlyPublishers(ids)
	return err
}

func (s *Search) byKey(tx *txn.Tx, q payloadlog.Query) (err error) {
	among := func(ids ...string) {
		s.require(func(r *payloadlog.Record) bool { return slices.Contains(ids, r.KeyID) })
	}
	if q.KeyID != "" {
		among(q.KeyID)
	}
	if len(q.KeyIDs) > 0 {
		among(q.KeyIDs...)
	}
	if q.Key == "" {
		return nil
	}
	if s.query.KeyIDs = []string{q.Key}; uuid.Validate(q.Key) != nil {
		s.query.KeyIDs, err = tx.KeysCalled(q.Key)
	}
	if among(s.query.KeyIDs...); len(s.query.KeyIDs) == 0 {
		s.onlyPublishers(nil)
	}
	return err
}

func (s *Search) byClient(tx *txn.Tx, q payloadlog.Query) error {
	var filters [][]string
	if len(q.Clients) > 0 {
		filters = append(filters, q.Clients)
	}
	if q.Client != "" {
		filters = append(filters, []string{q.Client})
	}
	for _, anyOf := range filters {
		names, err := tx.ClientNamesFor(anyOf)
		if err != nil {
			return err
		}
		s.query.Client, s.query.Clients = "", nil
		for _, given := range anyOf {
			s.query.Clients = append(s.query.Clients, names.Recorded(given)...)
		}
		s.require(func(r *payloadlog.Record) bool {
			return slices.ContainsFunc(anyOf, func(given string) bool { return names.Means(given, r.Client, r.Revision) })
		})
	}
	if len(s.query.Clients) == 1 { // Every store has this filter.
		s.query.Client, s.query.Clients = s.query.Clients[0], nil
	}
	return nil
}

// Page returns the page that the query asks for, as [payloadlog.Store.Query] does.
func (s *Search) Page(ctx context.Context, store payloadlog.Store) (page []payloadlog.Record, next string, err error) {
	for q, limit := s.query, s.query.Limit; ; {
		records, next, err := store.Query(ctx, q)
		if err != nil {
			return nil, "", err
		}
		if q.ApprovalID != "" && slices.ContainsFunc(records, func(r payloadlog.Record) bool { return r.ApprovalID != q.ApprovalID }) {
			return nil, "", problem.List{{Path: "approvalId", Message: "is not a filter that the audit store has"}}
		}
		matches := s.matching(records)
		if room := limit - len(page); limit > 0 && len(matches) > room {
			// Only the store can make a cursor, so read again, and stop at the page's last record.
			q.Limit = matches[room-1] + 1
			continue
		}
		for _, i := range matches {
			page = append(page, records[i])
		}
		if next == "" || len(page) == limit {
			return page, next, nil
		}
		q.After, q.Limit = next, min(4*q.Limit, maxRead)
	}
}

// matching returns the indexes of the records that pass every test.
func (s *Search) matching(records []payloadlog.Record) (indexes []int) {
	for i := range records {
		if !slices.ContainsFunc(s.tests, func(passes func(*payloadlog.Record) bool) bool { return !passes(&records[i]) }) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
