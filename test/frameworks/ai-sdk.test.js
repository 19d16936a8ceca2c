// The adapter's tests again, where "ai" is version 7.
import * as ai from "ai";
import { expect, test } from "vitest";
import "../integrations/ai-sdk.test.js";

test("this is version 7", () => expect(ai.isStepCount).toBeTypeOf("function"));
