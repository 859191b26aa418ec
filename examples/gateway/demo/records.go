package demo

// The sample data, under the terse names that the mappings hide from a model.

type customer struct {
	Number   int    `json:"cust_no"`
	Name     string `json:"cust_nm"`
	Email    string `json:"eml_addr"`
	Tier     string `json:"tier_cd"`
	TaxID    string `json:"tax_id"`
	Division string `json:"-"`
}

type order struct {
	Number   int     `json:"ord_no"`
	Customer int     `json:"cust_no"`
	Item     string  `json:"itm_desc"`
	Total    float64 `json:"tot_amt"`
	Refunded float64 `json:"rfnd_amt"`
	Status   string  `json:"sts_cd"`
}

type invoice struct {
	Number   string  `xml:"InvNo"`
	Amount   float64 `xml:"Amt"`
	Due      string  `xml:"DueDt"`
	Paid     bool    `xml:"PdFlg"`
	IBAN     string  `xml:"IBAN"`
	Customer int     `xml:"-"`
}

func customers() []customer {
	return []customer{
		{1001, "Harbour Books", "orders@harbourbooks.example", "gold", "XX-0001001", "retail"},
		{1002, "Café Fjörd", "hello@cafefjord.example", "standard", "XX-0001002", "retail"},
		{1003, "Linden & Oak Florists", "shop@lindenoak.example", "standard", "XX-0001003", "retail"},
		{2001, "Meridian Hotels", "purchasing@meridian.example", "gold", "XX-0002001", "wholesale"},
		{2002, "Northern Schools Trust", "supplies@nst.example", "standard", "XX-0002002", "wholesale"},
	}
}

func orders() []order {
	return []order{
		{50311, 1001, "Oak display shelves, set of 4", 1240, 0, "delivered"},
		{50388, 1001, "Paper carrier bags, 2,000", 186.5, 0, "shipped"},
		{50342, 1002, "Espresso cups, 96", 312, 0, "delivered"},
		{50401, 1003, "Glass vases, 40", 458, 0, "packing"},
		{70115, 2001, "Bath towels, 1,200", 9840, 0, "shipped"},
		{70121, 2002, "Exercise books, 15,000", 5250, 0, "delivered"},
	}
}

func invoices() []invoice {
	return []invoice{
		{"INV-8841", 1240, "2026-10-30", true, "XX00SAMPLE1001", 1001},
		{"INV-8907", 186.5, "2026-12-15", false, "XX00SAMPLE1001", 1001},
		{"INV-8866", 312, "2026-11-12", true, "XX00SAMPLE1002", 1002},
		{"INV-8931", 458, "2027-01-10", false, "XX00SAMPLE1003", 1003},
		{"INV-9012", 9840, "2027-01-20", false, "XX00SAMPLE2001", 2001},
		{"INV-9020", 5250, "2026-11-30", true, "XX00SAMPLE2002", 2002},
	}
}

func filter[T any](all []T, keep func(T) bool) []T {
	kept := []T{}
	for _, v := range all {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

// customersOf returns those that a division may see.
func customersOf(division string) []customer {
	return filter(customers(), func(c customer) bool { return c.Division == division })
}
