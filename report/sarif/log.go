package sarif

// The objects of SARIF 2.1.0 that are used, under the standard's names.

type log struct {
	Schema  string `json:"$schema"`
	Version string `json:"version"`
	Runs    []run  `json:"runs"`
}

type run struct {
	Tool        tool         `json:"tool"`
	Invocations []invocation `json:"invocations"`
	Results     []result     `json:"results"`
}

type tool struct {
	Driver driver `json:"driver"`
}

type driver struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Rules   []rule `json:"rules"`
}

type rule struct {
	ID               string  `json:"id"`
	ShortDescription message `json:"shortDescription"`
}

type invocation struct {
	Successful    bool           `json:"executionSuccessful"`
	Notifications []notification `json:"toolExecutionNotifications,omitempty"`
}

type notification struct {
	Level   string  `json:"level"`
	Message message `json:"message"`
}

type result struct {
	RuleID              string            `json:"ruleId"`
	Level               string            `json:"level"`
	Message             message           `json:"message"`
	Locations           []location        `json:"locations,omitempty"`
	RelatedLocations    []location        `json:"relatedLocations,omitempty"`
	Stacks              []stack           `json:"stacks,omitempty"`
	CodeFlows           []codeFlow        `json:"codeFlows,omitempty"`
	PartialFingerprints map[string]string `json:"partialFingerprints"`
	BaselineState       string            `json:"baselineState,omitempty"`
}

type message struct {
	Text string `json:"text"`
}

type location struct {
	ID       int               `json:"id,omitempty"`
	Physical physicalLocation  `json:"physicalLocation,omitzero"`
	Logical  []logicalLocation `json:"logicalLocations,omitempty"`
	Message  message           `json:"message,omitzero"`
}

type physicalLocation struct {
	Artifact artifactLocation `json:"artifactLocation"`
	Region   region           `json:"region,omitzero"`
	Address  address          `json:"address,omitzero"`
}

type artifactLocation struct {
	URI string `json:"uri"`
}

type region struct {
	StartLine int `json:"startLine"`
}

type address struct {
	Absolute uint64 `json:"absoluteAddress"`
}

type logicalLocation struct {
	Name string `json:"fullyQualifiedName"`
	Kind string `json:"kind"`
}

type stack struct {
	Message message `json:"message"`
	Frames  []step  `json:"frames"`
}

type codeFlow struct {
	ThreadFlows []threadFlow `json:"threadFlows"`
}

type threadFlow struct {
	ID    string `json:"id"`
	Steps []step `json:"locations"`
}

// step is a stackFrame or, with its order, a threadFlowLocation.
type step struct {
	Location location `json:"location"`
	Order    int      `json:"executionOrder,omitempty"`
}
