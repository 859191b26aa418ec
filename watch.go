package mcpgov

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/registry/access"
)

// An Update is what [Gateway.List] and [Gateway.Prompt] return at one moment.
type Update struct {
	Tools  []Tool
	Prompt string
	// These say what differs from the update before. In the first, both are set.
	ToolsChanged, PromptChanged bool
}

// Watch yields the caller's tools and prompt as they are now, and again whenever
// either changes, at any replica. toolset is as for [Gateway.List]. Because the first
// update stands in for a List, no change can fall between the two.
//
// A change that does not affect this caller yields nothing. Changes made while the
// loop's body runs, or while the store is down, come as one update afterwards.
//
// Unless the loop breaks, it ends with an error: [ErrUnauthenticated] once the caller's
// key or client stops working, [ErrUnavailable] once the gateway closes, or that of ctx.
// If you authenticated the caller yourself, end ctx when its credential expires.
func (g *Gateway) Watch(ctx context.Context, caller access.Caller, toolset string) iter.Seq2[Update, error] {
	caller = caller.Clone()
	return func(yield func(Update, error) bool) {
		watch := serve.Watch{Open: func() (serve.Offer, error) { return g.open(ctx, caller, toolset) }, Logger: g.logger}
		var lastTools []serve.ListedTool
		var lastPrompt string
		for first := true; ; first = false {
			if err := watch.Next(ctx); err != nil {
				if errors.Is(err, catalog.ErrClosed) {
					err = fmt.Errorf("%w: %w", ErrUnavailable, catalog.ErrClosed)
				}
				yield(Update{}, err)
				return
			}
			listed, prompt := watch.Current.Tools(), watch.Current.Instructions()
			update := Update{
				Prompt:        prompt,
				ToolsChanged:  first || !slices.EqualFunc(lastTools, listed, serve.ListedTool.Equal),
				PromptChanged: first || prompt != lastPrompt,
			}
			lastTools, lastPrompt = listed, prompt
			if !update.ToolsChanged && !update.PromptChanged {
				continue
			}
			var err error
			if update.Tools, err = toolsOf(listed); !yield(update, err) || err != nil {
				return
			}
		}
	}
}
