package discovery

import (
	"context"
	"sync"
)

// A Ranker answers search_tools. It must be safe for concurrent use.
type Ranker interface {
	// Rank returns the names of up to limit of the tools, the best for the query
	// first. The tools are exactly those that the caller may use. An error, a
	// panic or the name of any other tool fails the search.
	//
	// It must not change a Document. A gateway passes the same pointer for as long
	// as a tool stays the same, so work such as an embedding can be kept by it.
	Rank(ctx context.Context, query string, tools []*Document, limit int) ([]string, error)
}

// A Document is what a search knows of one tool. It keeps its own index from
// the first search on, and must not be changed or copied after that.
type Document struct {
	Name        string
	Title       string
	Description string
	// Fields are the names of the arguments, as [Fields] finds them.
	Fields []string

	once  sync.Once
	index index
}
