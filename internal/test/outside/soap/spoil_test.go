package soap_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheJudgeRefusesASpoiltEnvelope(t *testing.T) {
	const arguments = `{"Session": {"region": "north"}, "customer": "c1", "order": {"line": [{"sku": "a", "count": 77}], "note": "fragile"}}`
	inEveryBinding(t, func(t *testing.T, b binding) {
		j := newJudge(t, b.files(t), ordersWSDL)
		p := publish(t, b.files(t), ordersWSDL)
		a := p.call(t, "Place", arguments)
		require.Len(t, p.received, 1, a.Error)
		sent := <-p.received
		require.NoError(t, j.check("Place", sent))
		require.NoError(t, sent.carries([]byte(arguments)))

		envelope, err := parse([]byte(sent.body))
		require.NoError(t, err)
		place := envelope.first("Body").first("Place")
		customer, order := place.first("customer").source, place.first("order").source
		spoil := func(from, to string) request { return request{sent.header, strings.Replace(sent.body, from, to, 1)} }
		for name, spoilt := range map[string]request{
			"reordered":            spoil(customer+order, order+customer),
			"a missing element":    spoil(customer, ""),
			"a wrong type":         spoil(">77<", ">many<"),
			"a wrong namespace":    spoil(`"urn:orders"`, `"urn:other"`),
			"an empty body":        spoil(place.source, ""),
			"an incomplete header": spoil(envelope.first("Header").first("Session").first("region").source, ""),
		} {
			assert.ErrorContains(t, j.check("Place", sent, spoilt), "Schemas validity error", name)
		}
		assert.ErrorContains(t, spoil(place.first("order").first("note").source, "").carries([]byte(arguments)), "lost: /order/note")
	})
}
