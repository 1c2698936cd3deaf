// Written by `make generate`. Do not edit.
function u(t,e={},...s){let o=document.createElement(t);for(let[n,r]of Object.entries(e))o.setAttribute(n,String(r));return o.
append(...s),o}function Yt(t){let e=t.length<300?t.split(/(?= )/):[];return e.some(s=>s.length>24)?e.flatMap(s=>s.length<=
24?[s]:(s.match(/[^./]*[./]+|[^./]+/g)??[]).flatMap((n,r)=>r?[u("wbr"),n]:[n])):[t]}function F(t,e,s={}){let o=B(t,e,{class:"\
link wrapping",...s});return o.replaceChildren(...Yt(t)),o}function B(t,e,s={}){let o=u("button",{type:"button",class:"l\
ink",title:t,...s},t);return o.addEventListener("click",e),o}function Ne(t,e,s,o){let n=u("input",{id:t,type:"checkbox"});
return n.checked=s,n.addEventListener("change",()=>o(n.checked)),u("label",{},n,e)}function w(t){return document.getElementById(
t)}function E(t){return u("p",{class:"note"},t)}function rt(t){return u("i",{class:"swatch",style:`background:${t}`})}function R(t){
return Object.keys(t).filter(e=>t[e]).join(" ")}var jt={view:-1,axis:"time",fold:1,by:"",band:-1,remedies:0,from:-1,to:-1,low:-1,high:-1,at:-1,time:-1,block:-1,span:-1,
since:-1,site:-1,tab:"",search:"",theme:""},j={from:-1,to:-1,low:-1,high:-1},_={at:-1,time:-1,block:-1,span:-1,since:-1,
site:-1},p={...jt},Te=[],Se=0;function Me(){if(location.protocol==="about:")return;let t=Object.entries(p).filter(([e,s])=>s!==
jt[e]);history.replaceState(null,"",`#${new URLSearchParams(t.map(([e,s])=>[e,String(s)]))}`)}function v(t){let e=Object.
keys(t),s=new Set(e.filter(o=>t[o]!==p[o]));Object.assign(p,t),clearTimeout(Se),[...s].some(o=>o in j)?Se=setTimeout(Me,
200):s.size&&Me();for(let o of Te)o(s)}function z(t){v({block:-1,span:-1,site:-1,since:-1,...t})}function Le(t){Te.push(
t)}function Xt(){let t=new URLSearchParams(location.hash.slice(1)),e=Object.entries(jt).map(([s,o])=>{let n=t.get(s);return n===
null||typeof o=="string"?[s,n??o]:Number.isFinite(Number(n))?[s,s==="from"||s==="to"?Number(n):Math.round(Number(n))]:[s,
o]});return Object.fromEntries(e)}var At=0;function X(t,e=document){return[...e.querySelectorAll(t)]}function Nt(){return X(".answer")}function Kt(t){v({..._,
...j,band:-1,remedies:0,view:t})}function Ys(t,e){let s=(t.prediction?.set??0)^e,o=!s||t.device.predictions.some(({set:n})=>n===
s);v({remedies:o?s:e}),o||(At=e)}function js({prediction:t},e){for(let s of X(".remedy input",e))s.checked=((t?.set??0)&
Number(s.value))!==0,s.closest(".remedy")?.classList.toggle("ticked",s.checked);e.classList.toggle("predicting",!!t),At!==
p.remedies&&(At=0);for(let s of X(".prediction",e)){let o=At?"Tried only alone. ":"";s.textContent=t?o+t.sentence:s.dataset.
hint??"",s.title=s.textContent,s.dataset.verdict=t?.verdict??"",s.dataset.bytes=String(t?.peakBytes??""),s.classList.toggle(
"note",!t)}}function Be(t,e){let s=Nt(),o=s[e];for(let n of s)n.hidden=n!==o;w("peak").removeAttribute("id"),X(".peak h2",
o)[0].id="peak",document.title=w("peak").textContent??"";for(let n of X("#processes [data-view]")){let{process:r}=s[Number(
n.dataset.view)].dataset;n.setAttribute("aria-pressed",String(r===o.dataset.process))}js(t,o)}function _e(t){for(let e of X(
"#processes [data-view]"))e.addEventListener("click",()=>Kt(Number(e.dataset.view)));for(let e of X(".remedy input"))e.addEventListener(
"change",()=>Ys(t(),Number(e.value)));for(let e of X("[data-selects]")){let[s,o]=(e.dataset.selects??"").split("=");e.addEventListener(
"click",()=>{v({..._,[s]:Number(o)}),w("details").scrollIntoView({block:"nearest"})})}addEventListener("click",({target:e})=>{
for(let s of X(".folds details[open], #help[open]"))e instanceof Node&&s.contains(e)||s.removeAttribute("open")})}function N(t,e,s){return Math.max(e,Math.min(t,s))}function S(t,e){let s=0,o=t.length;for(;s<o;){let n=s+o>>>1;t[n]<=e?s=
n+1:o=n}return s}var b=104,ut=12,Z=.16,H=class{constructor(e,s){let o=e;s!==void 0&&(o.style.height=`${s}px`),this.width=o.clientWidth,this.
height=o.clientHeight,o.width=Math.round(this.width*devicePixelRatio),o.height=Math.round(this.height*devicePixelRatio),
this.pen=o.getContext("2d"),this.pen.scale(devicePixelRatio,devicePixelRatio),this.pen.font="11px system-ui, sans-serif",
this.style=getComputedStyle(document.body)}color(e){return e.startsWith("#")?e:this.style.getPropertyValue(`--${e}`).trim()}box(e,s,o,n,r,i=1){
this.pen.globalAlpha=i,this.pen.fillStyle=this.color(e),this.pen.fillRect(s,o,n,r),this.pen.globalAlpha=1}stroke(e,s,o=[]){
this.pen.save(),this.pen.strokeStyle=this.color(e),this.pen.lineWidth=s,this.pen.setLineDash(o),this.pen.stroke(),this.pen.
restore()}text(e,s,o,n,r="left",i=400){this.pen.fillStyle=this.color(e),this.pen.textAlign=r,this.pen.fillText(this.shorten(
s,i),o,n)}shorten(e,s){let o=e.slice(0,Math.floor(s/4)),n=this.pen.measureText(o).width;for(;n>s&&o.length>1;){let r=Math.
floor(o.length*s/n);o=`${o.slice(0,N(r-1,0,o.length-2))}…`,n=this.pen.measureText(o).width}return o}};function W(t,e){
let s=w("tooltip");s.hidden=!e.length,s.replaceChildren(...e.map(r=>u("div",{},r.slice(0,300))));let o=t.clientY+18,n=t.
clientY-8-s.offsetHeight;s.style.left=`${N(t.clientX+14,0,innerWidth-s.offsetWidth-20)}px`,s.style.top=`${o+s.offsetHeight>
innerHeight?n:o}px`}var $e={fromNs:[],toNs:[],drawnNs:[],isIdle:[]};function pt({fromNs:t,toNs:e,drawnNs:s},o){let n=0;for(let r=0;r<t.length&&
o>t[r];r++){let i=e[r]-t[r];if(o<e[r])return t[r]-n+(o-t[r])/i*s[r];n+=i-s[r]}return o-n}function bt({fromNs:t,toNs:e,drawnNs:s},o){
let n=o;for(let r=0;r<t.length&&n>t[r];r++){let i=e[r]-t[r],a=n-t[r];if(a<s[r])return t[r]+a/s[r]*i;n+=i-s[r]}return n}function Re(t,e,s){
let o=[...Array.from(t.fromNs),...Array.from(t.toNs)].filter(r=>r>e&&r<s),n=[e,...o.sort((r,i)=>r-i),s];return n.slice(1).
map((r,i)=>[n[i],r])}var zt="#1c2128",Pe="#9fb3c8",Ie="#a9865b",Ce="#a5cfc4";var P=17,Xs=2e4,Ks={box:"range",text:"ink"},zs={5:{box:"kernel",text:"#ffffff"},6:{box:Ie,text:zt},7:{box:Ce,text:zt}};function Zt(t,e){
let{startNs:s,lengthNs:o}=t.scene.process.spans;return[Math.max(t.xOf(t.scene.positionAt(s[e])),b),Math.min(t.xOf(t.scene.
positionAt(s[e]+o[e])),b+t.width)]}function De(t,e,s,o){let{scene:n}=e,[r,i]=Zt(e,s),a=i-r>4?i-r-1:Math.max(i-r,1);if(i<
b)return;let c=zs[n.process.spans.kind[s]]??Ks,l=n.isSpanDimmed(s);t.box(c.box,r,o,a,P-2,l?Z:1),s===p.span&&t.box("alert",
r,o+P-4,Math.max(a,3),3),a>30&&!l&&t.text(c.text,n.spanName(s),r+3,o+11,"left",a-6)}function Fe(t,e,s){let{scene:o}=e;o.
rows.forEach(({label:n,spans:r,starts:i},a)=>{let c=s+a*P;t.box("panel",b,c,e.width,P-2),t.text("muted",n,b-8,c+11,"righ\
t",b-10);let l=Math.max(S(i,o.timeAt(e.from))-1,0),m=S(i,o.timeAt(e.to));for(let f=l;f<m;){De(t,e,r[f],c);let d=o.timeAt(
e.positionAt(Math.floor(Zt(e,r[f])[0])+1));f=Math.max(f+1,S(i,d)-1)}if(!o.matches)return;let h=Math.ceil((m-l)/Xs);for(let f=l;f<
m;f+=h)o.isSpanDimmed(r[f])||De(t,e,r[f],c)})}function He(t,e,s){let o=t.scene.rows[Math.floor(s/P)];if(!o)return-1;let n=S(
o.starts,t.scene.timeAt(t.positionAt(e))),r=i=>{let[a,c]=Zt(t,i);return e>=a-2&&e<=c+2};return o.spans.slice(Math.max(n-
1,0),n+1).find(r)??-1}var J=26,G=64,Qt=G*G;function U(t,e){return 2*t+(e?1:0)}function qt(t){return Math.floor(t/2)}function lt(t){return t%2===
1}function Jt(t){return t===0||t===1}function We(t,{bytes:e,blocks:s,band:o}){t.bytes+=e,t.blocks+=s,t.band!==o&&(t.band=
-1)}var at=class{constructor(e,s){this.process=e,this.device=s,this.count=s.events.kind.length,this.blockCount=s.blocks.
born.length,this.coloring=s.colorings[s.firstColoring],this.levels=new Float64Array(this.count+1),this.levels[0]=s.startBytes;
for(let o=0;o<this.count;o++)this.levels[o+1]=this.levels[o]+this.change(o);this.knowsReserved=!s.peakBytes||s.startReservedBytes>
0||s.events.reservedBytes.some(o=>o>0),this.fine=this.summarize(G),this.coarse=this.summarize(Qt),this.slotOf=new Uint8Array(
s.blocks.bytes.length),this.checkpoints=new Float64Array((Math.floor(this.count/G)+1)*J)}change(e){let s=this.device.events.
kind[e];if(!Jt(s))return 0;let o=this.device.blocks.bytes[this.device.events.subject[e]];return s===0?o:-o}summarize(e){
let s=new Uint32Array(Math.floor(this.count/e)+1);for(let o=0;o<=this.count;o++){let n=Math.floor(o/e);(o%e===0||this.levels[o]>
this.levels[s[n]])&&(s[n]=o)}return s}siteOf(e){return this.process.stacks.site[this.device.blocks.stack[e]]}bandOf(e){let{
bandOfRow:s,bandOfSite:o}=this.coloring;return o.length?o[this.siteOf(e)]:s[e]}colorOfBand(e){return this.coloring.bands[e]?.
color??"var(--grid)"}colorOf(e){return this.colorOfBand(this.bandOf(e))}recolor(e,s){let{blocks:o,events:n}=this.device;
this.coloring=e;let r=new Float64Array(J);for(let i=0;i<this.slotOf.length;i++)this.slotOf[i]=U(this.bandOf(i),s!==null&&
!s(i)),i<this.blockCount&&!o.born[i]&&(r[this.slotOf[i]]+=o.bytes[i]);for(let i=0;i<=this.count;i++)i%G===0&&this.checkpoints.
set(r,i/G*J),i<this.count&&Jt(n.kind[i])&&(r[this.slotOf[n.subject[i]]]+=this.levels[i+1]-this.levels[i])}slotsAt(e){let{
kind:s,subject:o}=this.device.events,n=Math.floor(e/G),r=this.checkpoints.slice(n*J,(n+1)*J);for(let i=n*G;i<e;i++)Jt(s[i])&&
(r[this.slotOf[o[i]]]+=this.levels[i+1]-this.levels[i]);return r}fullest(e,s){let o=e;for(let n=e;n<=s;){let r=c=>n%c===
0&&n+c-1<=s,i=1,a=n;r(Qt)?(i=Qt,a=this.coarse[n/i]):r(G)&&(i=G,a=this.fine[n/i]),this.levels[a]>this.levels[o]&&(o=a),n+=
i}return o}reservedAt(e){return e?this.device.events.reservedBytes[e-1]:this.device.startReservedBytes}momentAt(e){return S(
this.device.events.timeNs,e)}timeOf(e){return e?this.device.events.timeNs[e-1]:this.process.historyStartNs}isLive(e,s){let{
born:o,died:n}=this.device.blocks;return o[e]<=s&&(!n[e]||n[e]>s)}blocksWhere(e){let s=[];for(let o=0;o<this.blockCount;o++)
e(o)&&s.push(o);return s}liveBlocks(e){return e>=0?this.blocksWhere(s=>this.isLive(s,e)):Array.from(this.device.peakBlocks.
bytes,(s,o)=>this.blockCount+o)}byStack(e){let s=new Map;for(let o of e){let n=this.device.blocks.stack[o],r=this.bandOf(
o),i=s.get(n)??{stack:n,band:r,bytes:0,blocks:0};We(i,{bytes:this.device.blocks.bytes[o],blocks:1,band:r}),s.set(n,i)}return[
...s.values()]}liveByStack(e){if(e>=0||this.device.peakBlocks.bytes.length)return this.byStack(this.liveBlocks(e));let{stack:s,
bytes:o,blocks:n}=this.device.atPeak,r=i=>this.coloring.bandOfSite[this.process.stacks.site[i]]??-1;return Array.from(s,
(i,a)=>({stack:i,band:r(i),bytes:o[a],blocks:n[a]}))}liveByBand(e){let s=this.coloring.bands.map(()=>0);if(e>=0){let n=this.
slotsAt(e);return s.map((r,i)=>n[U(i,!1)]+n[U(i,!0)])}let o=this.liveBlocks(e);for(let n of o)s[this.bandOf(n)]+=this.device.
blocks.bytes[n];if(o.length)return s;if(!this.coloring.bandOfSite.length)return null;for(let{band:n,bytes:r}of this.liveByStack(
e))s[n]+=r;return s}bySite(e){let s=new Map;for(let o of[...e].sort((n,r)=>r.bytes-n.bytes)){let n=this.process.stacks.site[o.
stack],r=s.get(n)??{...o,site:n,bytes:0,blocks:0};We(r,o),s.set(n,r)}return[...s.values()].sort((o,n)=>n.bytes-o.bytes)}};
function I(t){return t.reduce((e,s)=>e+s.bytes,0)}var St=["B","KiB","MiB","GiB","TiB","PiB","EiB"],Qs={fromNs:0,unitNs:1,decimals:0,name:"ns"},Js=[{fromNs:72e11,unitNs:36e11,
decimals:2,name:"h"},{fromNs:6e11,unitNs:6e10,decimals:1,name:"min"},{fromNs:1e9,unitNs:1e9,decimals:3,name:"s"},{fromNs:1e6,
unitNs:1e6,decimals:2,name:"ms"},{fromNs:1e3,unitNs:1e3,decimals:1,name:"µs"}];function kt(t,e){if(!(Math.abs(t*2**(e+1))%
2===1))return t.toFixed(e);let o=10**e;return(2*Math.round(t*o/2)/o).toFixed(e)}function qs(t){return t<9.995?2:t<99.95?
1:0}function x(t){if(t<0)return`−${x(-t)}`;if(t<1024)return`${t} B`;let e=t/1024,s=1;for(;e>=1023.5&&s+1<St.length;s++)
e/=1024;return`${kt(e,qs(e))} ${St[s]}`}function M(t){let{unitNs:e,decimals:s,name:o}=Js.find(({fromNs:n})=>Math.abs(t)>=
n)??Qs;return`${kt(t/e,s)} ${o}`}function T(t){return t.toLocaleString("en-US")}function C(t,e){return`${T(t)} ${e}${t===
1?"":"s"}`}function mt(t,e){let s=e?100*t/e:0;return s>99&&t<e?"99%":t&&s<=.5?"<1%":`${kt(s,0)}%`}function Ge(t){let e=/^ *(?<whole>\d*)(?:\.(?<fraction>\d*))? *(?:(?<prefix>[kmgtp])(?<rest>i?b?)|b)?$/.
exec(t.toLowerCase()),{whole:s="",fraction:o="",prefix:n="",rest:r=""}=e?.groups??{};if(!s&&!o)return null;let i=r==="b"?
1000n:1024n,a=n?"kmgtp".indexOf(n)+1:0,c=BigInt(s+o)*i**BigInt(a)/10n**BigInt(o.length);return c<2n**63n-1n?Number(c):null}function to(t){let e=10**Math.floor(Math.log10(t));return e*([1,2,5].find(s=>t<=s*e)??10)}function q(t,e,s){let o=to(Math.
max(s,1)/e);return{step:o,spacing:o*e,unit:t}}function Ue(t,e){let s=Math.floor(Math.log2(Math.max(e/2,1))/10);return q(
St[s],1024**s,t)}function Ve(t,e){return e>=72e11&&t>=36e10?q("h",36e11,t):e>=6e11&&t>=6e9?q("min",6e10,t):e>=1e9?q("s",
1e9,t):e>=1e6?q("ms",1e6,t):q("µs",1e3,t)}function Ye(t){return q("",1,t)}function je({step:t,unit:e},s){return s?`${Number(
(s*t).toPrecision(9))} ${e}`:"0"}function Xe({step:t,unit:e},s){let o=Math.max(0,Math.ceil(-Math.log10(t)-1e-9));return`${kt(
s*t,o)} ${e}`}var L=20,Mt=16/100,so=.3,oo=6e3,no=3,Tt=class{constructor(e,s,o){this.scene=e,this.width=Math.max(Math.floor(s)-b-ut,1),
this.height=o;let[n,r]=e.window;this.from=n,this.to=r,this.steps=[];let{memory:i}=e;this.first=e.momentAt(this.from),this.
last=this.first;let a=1;for(let d=0;d<this.width;d++){let g=e.momentAt(this.positionAt(b+d+1)),y=i.fullest(this.last,g);
this.last=g,this.steps.at(-1)?.moment!==y&&(this.steps.push({x:b+d,moment:y,slots:i.slotsAt(y)}),a=Math.max(a,i.levels[y],
i.reservedAt(y)))}let c=p.low>=0&&p.high>p.low,{kneeBytes:l,capacityBytes:m}=e.device;this.kneeBytes=p.fold&&!c&&!e.prediction&&
l<a?l:0,a=Math.max(a,e.prediction?.peakBytes??0);let h=e.prediction?1.6:1.3;m-this.kneeBytes<=h*(a-this.kneeBytes)&&(a=Math.
max(a,m)),this.fullBytes=a+(a-this.kneeBytes)*.04;let f=this.kneeBytes?(this.fullBytes-this.kneeBytes)/(1-Mt):this.fullBytes;
this.lowBytes=c?p.low:this.fullBytes-f,this.spanBytes=c?p.high-p.low:f,this.showsBlocks=!e.device.sketch&&this.last-this.
first<=oo,this.leastBlockBytes=no*this.spanBytes/(o-L),this.slotOrder=e.coloring.order.flatMap(d=>[U(d,!1),U(d,!0)])}positionAt(e){
return this.from+(e-b)/this.width*(this.to-this.from)}xOf(e){return b+(e-this.from)/(this.to-this.from)*this.width}xOfTime(e){
return this.xOf(this.scene.positionAt(e))}yOf(e){let s=e<this.kneeBytes?Mt*e/this.kneeBytes:(e-this.lowBytes)/this.spanBytes;
return this.height-s*(this.height-L)}bytesAt(e){let s=(this.height-e)/(this.height-L);return this.kneeBytes&&s<Mt?s/Mt*this.
kneeBytes:this.lowBytes+s*this.spanBytes}stepAt(e){return this.steps.filter(s=>s.x<=e).at(-1)??this.steps[0]}endOf(e){return this.
steps[e+1]?.x??b+this.width}blockAt(e,s,o){let{memory:n,device:r}=this.scene,i=r.blocks.bytes,a=n.blocksWhere(h=>n.slotOf[h]===
e&&n.isLive(h,s)),c=a.filter(h=>i[h]>=this.leastBlockBytes),l=a.filter(h=>i[h]<this.leastBlockBytes),m=0;for(let h of c.
concat(l))if(m+=i[h],m>o)return h;return-1}hit(e,s){let{moment:o,slots:n}=this.stepAt(e),r=this.bytesAt(s);for(let i of this.
slotOrder){if(r<n[i]){let a=qt(i),c=n[U(a,!1)]+n[U(a,!0)];return{moment:o,band:a,bandBytes:c,block:this.showsBlocks?this.
blockAt(i,o,r):-1}}r-=n[i]}return{moment:o,band:-1,bandBytes:0,block:-1}}drawGrid(e){let s=this.lowBytes+this.spanBytes,
o=Ue(this.spanBytes/6,s);this.kneeBytes&&e.text("muted","0",b-8,this.height,"right");let n=Math.ceil(Math.max(this.lowBytes,
this.kneeBytes)/o.spacing);for(let r=n;r*o.spacing<=s;r++){let i=Math.round(this.yOf(r*o.spacing));e.box("grid",b,i-1,this.
width,1),e.text("muted",je(o,r),b-8,i+(r?3:0),"right")}}drawBands(e){let{pen:s}=e,o=new Float64Array(this.steps.length),
n=this.scene.prediction?so:1;for(let r of this.slotOrder)s.fillStyle=this.scene.coloring.bands[qt(r)].color,s.globalAlpha=
lt(r)?Z:n,this.steps.forEach(({x:i,slots:a},c)=>{let l=Math.round(this.yOf(o[c]));o[c]+=a[r];let m=Math.round(this.yOf(o[c]));
m<l&&s.fillRect(i,m,this.endOf(c)-i,l-m)});s.globalAlpha=n,s.beginPath(),this.steps.forEach(({x:r,moment:i},a)=>{let c=Math.
round(this.yOf(this.scene.memory.reservedAt(i)))-.5;s.lineTo(r,c),s.lineTo(this.endOf(a),c)}),s.strokeStyle=e.color("ink"),
this.scene.memory.knowsReserved&&s.stroke(),s.globalAlpha=1}drawBlocks(e){let{memory:s,device:o}=this.scene,{bytes:n,born:r,
died:i}=o.blocks,a=s.blocksWhere(f=>n[f]>=this.leastBlockBytes&&r[f]<=this.last&&(!i[f]||i[f]>this.first)),c=this.steps.
map(({slots:f})=>this.bottomsOf(f)),[l,m]=[e.color("paper"),e.color("ink")],h=this.yOf(this.kneeBytes);e.pen.globalAlpha=
.4;for(let f of a){let d=f===p.block,g=d?n[f]/this.spanBytes*(this.height-L):1;e.pen.fillStyle=d?m:l;for(let{x:y,y:O,end:$}of this.
stackBlock(f,c))O>=0&&O<=h&&e.pen.fillRect(y,O,$-y,g)}e.pen.globalAlpha=1}bottomsOf(e){let s=new Float64Array(e.length),
o=0;for(let n of this.slotOrder)s[n]=o,o+=e[n];return s}stackBlock(e,s){let{bytes:o,born:n,died:r}=this.scene.device.blocks,
i=this.scene.memory.slotOf[e],a=[];for(let c=0;c<this.steps.length;c++){let{x:l,moment:m}=this.steps[c];if(r[e]&&m>=r[e])
break;if(m<n[e])continue;s[c][i]+=o[e];let h=Math.round(this.yOf(s[c][i])),f=a[a.length-1];f?.y===h?f.end=this.endOf(c):
a.push({x:l,y:h,end:this.endOf(c)})}return a}draw(e){this.drawGrid(e),e.pen.save(),e.pen.beginPath(),e.pen.rect(b,L,this.
width,this.height-L),e.pen.clip(),this.drawBands(e),this.showsBlocks&&!this.scene.prediction&&this.drawBlocks(e),e.pen.restore()}};var Ke=9,te=130;function Lt(t,e,s){return[e,s].map(o=>N(t.xOfTime(o),b,b+t.width))}function ro(t,e){let{pen:s}=t,o=e.yOf(
e.kneeBytes);s.beginPath();for(let n=0;n*Ke<=e.width;n++)s.lineTo(b+n*Ke,o+(n%2?2:6));t.stroke("paper",3),t.text("muted",
"squeezed",b-8,(o+e.height)/2+3,"right")}function io(t,e){let{fromNs:s,toNs:o,isIdle:n}=e.scene.folds;for(let r=0;r<s.length;r++){
let[i,a]=Lt(e,s[r],o[r]);if(t.box("panel",i,L,a-i,e.height-L,.6),a-i<14)continue;let c=`${M(o[r]-s[r])} ${n[r]?"idle":"o\
f start-up"}`;t.pen.save(),t.pen.translate((i+a)/2+4,(L+e.height)/2),t.pen.rotate(-Math.PI/2),t.text("ink",c,0,0,"center"),
t.pen.restore()}}function ao(t,e){let{startNs:s,endNs:o}=e.scene.process.pauses;s.forEach((n,r)=>{let[i,a]=Lt(e,n,o[r]);
t.box("paper",i,L,a-i,e.height-L,.7),a-i>90&&t.text("muted","not recording",(i+a)/2,L+14,"center")})}function co(t,e){let{
scene:s}=e,{device:o,process:n}=s,r=d=>d>=b-1&&d<=b+e.width,i=Array.from(o.failures.timeNs).filter(d=>d>=n.historyStartNs).
map(d=>Math.floor(e.xOfTime(d))).filter(r),a=i.length?[{x:i[0],color:"alert",text:"out of memory"}]:[],c=Math.floor(e.xOf(
s.positionOf(s.peakMoment)));o.hasHistory&&s.peakMoment>=0&&r(c)&&(t.box("ink",c,3,1,e.height-3),a.push({x:c,color:"ink",
text:`peak ${x(o.peakBytes)}`}));for(let d of new Set(i))t.box("alert",d,3,2,e.height-3);if(a.sort((d,g)=>d.x-g.x),!(a.length===
2&&a[1].x-a[0].x<2*te)){for(let{x:d,color:g,text:y}of a){let O=d>b+e.width-te;t.text(g,y,d+(O?-5:6),12,O?"right":"left")}
return}let m=a.map(({text:d})=>t.pen.measureText(d).width+10),f=a[0].x-m[0]-m[1]>b?a[0].x-m[0]-m[1]+5:a[1].x+7;a.forEach(
({color:d,text:g},y)=>{t.text(d,g,f,12),f+=m[y]})}function ze(t,e,{bytes:s,color:o,text:n,x:r}){let i=Math.round(e.yOf(s))+
.5;i<L||i>e.height||(t.pen.beginPath(),t.pen.moveTo(b,i),t.pen.lineTo(b+e.width,i),t.stroke(o,1,[5,4]),t.box("paper",r-3,
i-16,t.pen.measureText(n).width+6,14,.85),t.text(o,n,r,i-5))}function lo(t,e,{firstEvent:s,endEvent:o,eventsPerPoint:n,unitBytes:r,
units:i}){let{pen:a}=t,c=l=>{let m=Math.min(s+l*n,o);return N(e.xOf(e.scene.positionOf(m)),b-2,b+e.width+2)};a.save(),a.
beginPath(),a.rect(b,L,e.width,e.height-L),a.clip(),a.beginPath(),a.moveTo(c(0),e.height+2),i.forEach((l,m)=>{let h=e.yOf(
l*r);a.lineTo(c(m),h),a.lineTo(c(m+1),h)}),a.lineTo(c(i.length),e.height+2),a.fillStyle=t.color("paper"),a.fill(),a.globalAlpha=
.4,a.fillStyle=t.color("accent"),a.fill(),a.globalAlpha=1,t.stroke("accent",1.5),a.restore()}function mo({units:t}){return t[t.
length-1]>1.1*Math.max(...t.subarray(0,-1))}function Ze(t,e){let{prediction:s,device:o}=e.scene;e.kneeBytes&&ro(t,e),ao(
t,e),s&&lo(t,e,s),io(t,e),co(t,e);let n=b+e.width/12;if(o.capacityBytes&&ze(t,e,{bytes:o.capacityBytes,color:"alert",text:o.
capacityLabel,x:n}),s&&o.capacityBytes>e.fullBytes&&t.text("muted",`${o.capacityLabel} ↑`,n,L+12),s){let r=o.failures.
timeNs.length>0&&mo(s),i=`predicted peak: ${s.label}${r?", later in the step that failed":""}`;ze(t,e,{bytes:s.peakBytes,
color:"accent",text:i,x:n+te})}}function tt({device:t,process:e}){let s=r=>{let i=T(t.steps.first+r);return{color:"range",label:i,name:`step ${i}`}},o=r=>{
let i=e.phases[t.phases.phase[r]];return{...i,name:i.label}};return[{stretches:t.steps,describe:s},{stretches:t.phases,describe:o}].
filter(({stretches:r})=>r.fromNs.length)}function Qe(t,e,s){let{scene:o}=e,n=Number(t.color("tint-opacity"));tt(o).forEach(
({stretches:r,describe:i},a)=>{let c=s+a*P;t.box("panel",b,c,e.width,P-2),t.text("muted",r.title,b-8,c+11,"right",b-6);let l=S(
r.fromNs,o.timeAt(e.to));for(let m=S(r.toNs,o.timeAt(e.from));m<l;){let[h,f]=Lt(e,r.fromNs[m],r.toNs[m]),{color:d,label:g}=i(
m),y=f-h>3?f-h-1:Math.max(f-h,1);t.box(d,h,c,y,P-2,d==="range"?1:n),f-h>4+6.5*g.length&&t.text("ink",g,(h+f)/2,c+11,"cen\
ter"),m=Math.max(m+1,S(r.toNs,o.timeAt(e.positionAt(Math.floor(f)+1))))}})}function Je(t,e,s){let o=tt(t.scene)[Math.floor(
s/P)];if(!o||e<b)return null;let n=t.scene.timeAt(t.positionAt(e)),{fromNs:r,toNs:i}=o.stretches,a=S(r,n)-1;return a<0||
i[a]<n?null:{name:o.describe(a).name,fromNs:r[a],toNs:i[a]}}function Bt({countsEvents:t,device:e,process:s}){return!t&&e.outline.length>0&&(s.isWrapped||e.peakEvents<0)}function qe(t){
return Bt(t)?[0,Math.max(t.process.endNs,t.device.toNs)]:t.extent}function ts(t,e){let[s,o]=qe(t),n=s+(e-b)/(w("overview").
clientWidth-b-ut)*(o-s);return Bt(t)?t.positionAt(n):n}function fo(t,e,s){let{memory:o,device:n,process:r}=t;return Bt(t)?
e>=r.historyStartNs?o.levels[o.fullest(o.momentAt(e),o.momentAt(s))]:Math.max(0,...n.outline.subarray(Math.floor(e/n.outlineNs),
Math.floor(s/n.outlineNs)+1)):o.levels[o.fullest(t.momentAt(e),t.momentAt(s))]}function es(t){let e=new H(w("overview")),
{height:s}=e,o=Math.floor(e.width)-b-ut,[n,r]=qe(t),i=d=>b+(d-n)/(r-n)*o,a=d=>i(Bt(t)?t.timeAt(d):d),c=Array.from({length:Math.
max(o,0)},(d,g)=>fo(t,n+g*(r-n)/o,n+(g+1)*(r-n)/o)),l=Math.max(1,...c),m=a(t.extent[0]);if(e.box("panel",b,0,o,s),e.text(
"muted","whole run",b-8,s/2+4,"right"),e.pen.fillStyle=Pe,c.forEach((d,g)=>{e.pen.globalAlpha=b+g+1>=m?1:.5,e.pen.fillRect(
b+g,s,1,-d/l*(s-3))}),m>b+1){e.box("marked",Math.min(m,b+o-3),s-3,Math.max(b+o-m,3),3);let d="Only the underlined part w\
as kept in detail.";e.box("panel",b+2,1,e.pen.measureText(d).width+8,14,.8),e.text("ink",d,b+6,12),e.box("ink",Math.floor(
i(t.device.peakNs)),0,1,s)}let[h,f]=t.window.map(a);e.box("accent",h,0,Math.max(f-h,2),s,.14);for(let d of[h,f-1])e.box(
"accent",d,0,1,s)}var ee=200,ss=new Map;function os(t,e){return typeof t=="string"?t.localeCompare(String(e)):Number(e)-t}function et(t,e,s,o){
let[n,r]=ss.get(t)??["",!1],i=Math.max(s.findIndex(d=>d.title===n),0),a=s[i].value,c=[...e].sort((d,g)=>r?os(a(g),a(d)):
os(a(d),a(g))),l=r?"ascending":"descending",m=s.map((d,g)=>{let y=()=>{ss.set(t,[d.title,g===i&&!r]);let O=et(t,e,s,o);f.
replaceWith(O),O.querySelectorAll("th button").forEach(($,Ae)=>{Ae===g&&$.focus()})};return u("th",{class:d.look??"","ar\
ia-sort":g===i?l:"none"},B(d.title,y))}),h=c.slice(0,ee).map(d=>u("tr",{class:o(d)},...s.map(({look:g="",value:y,show:O})=>u(
"td",{class:g,"data-value":y(d)},O?O(d):String(y(d)))))),f=u("div",{},u("table",{id:t},u("thead",{},u("tr",{},...m)),u("\
tbody",{},...h)));return e.length>ee&&f.append(E(`The first ${ee} of ${T(e.length)}.`)),f}var se=!0;function ft({facts:t,device:e},s){let o=`${t.form(s,"type")} ${t.form(s,"shape")}`.trim(),n=t.owner(s,"name")||
t.module(s);return[x(e.blocks.bytes[s]),o,n].filter(Boolean).join(", ")}function ho({facts:t,process:e,memory:s},o){let n=t.
owner(o,"name"),r=se?t.owner(o,"folded"):n||t.module(o),i=n?"":t.operator(o);return`${r||e.sites[s.siteOf(o)]}${i?` by ${i}`:
""}`}function uo(t,e){let{device:s,facts:o,timeNs:n}=t,r=new Map;for(let i of e){let a=s.blocks.bytes[i],c=ho(t,i),l=o.holder(
i,n)?.name??"",h=[o.form(i,"shape")?`form ${s.tensors.form[i]}`:a,s.tensors.role[i],c,l].join(`
`),f=r.get(h)??{block:i,name:c,holder:l,bytes:0,blocks:0,isSelected:!1};f.bytes+=a,f.blocks++,f.isSelected||=i===p.block,
r.set(h,f)}return[...r.values()]}function po({memory:t},{block:e,name:s,holder:o}){let n=u("span",{class:"named"},rt(t.colorOf(
e)),F(s,()=>z({block:e})));return o?u("div",{},n,u("span",{class:"note holder"},...Yt(`held by ${o}`))):n}function bo(t,e){
let{facts:s,device:o}=t,n=a=>o.blocks.bytes[a.block],r=[{title:"Live",value:a=>a.bytes,show:a=>x(a.bytes)},{title:"Count",
value:a=>a.blocks,show:a=>T(a.blocks)}];if(s.hasShapes?(r.push({title:"Shape",look:"code",value:a=>s.form(a.block,"shape")}),
r.push({title:"Type",look:"word",value:a=>s.form(a.block,"type")})):r.push({title:"Each",value:n,show:a=>x(n(a))}),o.hasRoles){
let a=o.rolesAreInferred?"Role (inferred)":"Role";r.push({title:a,look:"word",value:c=>s.role(c.block)})}let i=e.some(a=>a.
holder)?"Name and holder":"Name";return r.push({title:i,look:"text",value:a=>a.name,show:a=>po(t,a)}),r}function oe(t){let e=t.
memory.liveBlocks(t.moment);if(!e.length&&t.moment<0)return E("The timeline no longer holds the peak's blocks. Click a m\
oment, or see the peak under Sites.");if(!e.length)return E(t.hasBlocks?`Nothing was live ${t.momentLabel}.`:"This file \
has no blocks to list.");let s=t.matches?e.filter(t.matches.block):e;if(!s.length)return E(`Nothing that matches was liv\
e ${t.momentLabel}.`);let o=uo(t,s),n=u("div");if(t.device.hasModules){let r=Ne("fold-layers","Like layers as one",se,i=>{
se=i,n.replaceWith(oe(t)),document.getElementById("fold-layers")?.focus({preventScroll:!0})});n.append(u("p",{class:"not\
e"},r))}else t.facts.hasShapes||n.append(E("This file has no shapes or names. Those come from running PyTorch under memp\
rof record."));return n.append(et("tensors",o,bo(t,o),r=>R({selected:r.isSelected}))),n}var ht=22,_t=4,go=34,ne=130,k;function xt(){return k}function re(t,e,s){let{scene:o}=e,n=o.countsEvents||!o.device.hasTime,
r=c=>o.countsEvents?e.xOf(c):e.xOfTime(c),i=o.countsEvents?[[e.from,e.to]]:Re(o.folds,o.timeAt(e.from),o.timeAt(e.to));t.
box("muted",b,s,e.width,1),n&&t.text("muted","entry",b-24,s+16,"right");let a=-1/0;for(let[c,l]of i){let m=r(l)-r(c);if(m<
ne/2)continue;let h=(l-c)/Math.max(m/ne,2.5),f=n?Ye(h):Ve(h,l);for(let d=Math.ceil(c/f.spacing);d*f.spacing<=l;d++){let g=Math.
round(r(d*f.spacing));if(g<a+ne/2)continue;t.box("muted",g,s,1,5);let y=n?T(d*f.spacing):Xe(f,d);t.text("muted",y,g,s+16,
g>b+e.width-30?"right":"center"),a=g}}}function ie(t,e,s){let{scene:o}=e;if(o.moment<0)return;let n=c=>N(e.xOf(c),b-2,b+
e.width+2),r=p.time>=0&&!o.countsEvents,i=n(r?o.positionAt(p.time):o.positionOf(o.moment)),a=p.since>=0?n(o.positionOf(Math.
min(p.since,o.memory.count))):i;t.box("accent",a,0,i-a,s,.18),i>=b&&i<=b+e.width&&t.box("accent",i-1,0,2,s)}function yo(t,e){
if(!t.hasBlocks&&!t.memory.reservedAt(0))return 0;if(!t.device.hasHistory)return 120;let s=w("timeline").getBoundingClientRect().
top+scrollY;return Math.round(N(innerHeight-s-e-go,160,400))}function rs(t){return t.height+_t+tt(t.scene).length*P}function is(t){
let e=tt(t).length+t.rows.length,s=e?e*P+_t:0,o=t.device.hasHistory||t.rows.length>0,n=yo(t,s+ht),r=w("timeline"),i=new H(
r,n+s+(o?ht:2));k=new Tt(t,i.width,n),n&&(k.draw(i),Ze(i,k)),Qe(i,k,n+_t),Fe(i,k,rs(k)),o&&re(i,k,n+s),p.at>=0&&ie(i,k,n+
s),r.dataset.blocks=String(k.showsBlocks),w("overview").hidden=!t.memory.count,t.memory.count&&es(t)}function dt(t,e=.5){
let[s,o]=k.scene.window,n=s+e*(o-s);k.scene.show(n-(n-s)*t,n+(o-n)*t)}function $t(t,e=k.scene.memory.levels[k.stepAt(b+k.
width/2).moment]){let s=Math.round(Math.max(k.spanBytes*t,1024)),o=Math.round(Math.max(0,e-(e-k.lowBytes)*s/k.spanBytes));
v(s<k.fullBytes?{low:o,high:o+s}:{low:-1,high:-1})}function vt(t){let[e,s]=k.scene.window;k.scene.show(e+(s-e)*t,s+(s-e)*
t)}function as({offsetX:t,offsetY:e}){return e<=k.height?{mark:null,span:-1}:{mark:Je(k,t,e-k.height-_t),span:He(k,t,e-rs(
k))}}function wo(t){let{scene:e}=k;if(t.offsetX<b)return[];if(t.offsetY>k.height){let{mark:c,span:l}=as(t);return c?[c.name,
e.device.hasTime?M(c.toNs-c.fromNs):""]:l<0?[]:[e.spanName(l),M(e.process.spans.lengthNs[l])]}let{moment:s,band:o,bandBytes:n,
block:r}=k.hit(t.offsetX,t.offsetY),i=e.memory.knowsReserved?`, ${x(e.memory.reservedAt(s))} reserved`:"",a=[`${x(e.memory.
levels[s])} live${i}`];return o>=0&&a.push(`${x(n)}: ${e.coloring.bands[o].label}`),r>=0&&a.push(`this block: ${ft(e,r)}`),
a}function ko(t){let{scene:e}=k,{mark:s,span:o}=as(t);if(s)e.showStretch(s.fromNs,s.toNs);else if(o>=0)e.selectSpan(o);else if(t.
offsetX>=b){let{moment:n,block:r}=k.hit(t.offsetX,Math.min(t.offsetY,k.height-1)),i=Math.round(e.timeAt(k.positionAt(t.offsetX))),
a=e.memory.momentAt(i)===n&&e.device.hasTime?i:-1;v({..._,at:n,time:a,block:t.offsetY<=k.height?r:-1})}}function ns(t,e,s){
t.addEventListener("pointerdown",o=>{let n=e(o),r=new AbortController,i=!1;t.setPointerCapture(o.pointerId),t.addEventListener(
"pointermove",a=>{i||=Math.abs(a.clientX-o.clientX)>3,i&&n(a)},r),t.addEventListener("pointerup",a=>{i||s(a)},r),t.addEventListener(
"lostpointercapture",()=>r.abort(),r)})}function xo(t){let e=k,{scene:s}=e,o=e.positionAt(t.offsetX),n=t.shiftKey||t.offsetY>
w("timeline").clientHeight-ht||p.from<0;return r=>{let i=e.positionAt(t.offsetX+r.clientX-t.clientX),[a,c]=[Math.min(o,i),
Math.max(o,i)].map(l=>s.momentAt(l));n?v({..._,since:a,at:c}):s.show(e.from+o-i,e.to+o-i)}}function ae(t){if(p.from<0&&t.
deltaY>=0&&!t.ctrlKey&&!t.shiftKey)return;t.preventDefault();let e=t.deltaMode===WheelEvent.DOM_DELTA_PIXEL?.003:.06;t.shiftKey?
$t(Math.exp((t.deltaY||t.deltaX)*e),k.bytesAt(t.offsetY)):Math.abs(t.deltaX)>Math.abs(t.deltaY)?vt(t.deltaX/k.width):dt(
Math.exp(t.deltaY*e),(t.offsetX-b)/k.width)}function cs(){let t=w("timeline");ns(t,xo,ko),t.addEventListener("pointermov\
e",s=>W(s,s.buttons?[]:wo(s))),t.addEventListener("pointerleave",s=>W(s,[])),t.addEventListener("dblclick",()=>v(j)),t.addEventListener(
"wheel",ae,{passive:!1});let e=s=>ts(k.scene,s.offsetX);ns(w("overview"),s=>{let o=e(s);return n=>k.scene.show(Math.min(
o,e(n)),Math.max(o,e(n)))},s=>vt((e(s)-(k.from+k.to)/2)/(k.to-k.from)))}var Pt=["tensors","modules","sites","flame","segments","kernels"];function It(t){return Pt.includes(p.tab)?p.tab:!t.hasBlocks&&
t.work.length?"kernels":t.facts.hasShapes?"tensors":"sites"}function hs(){return[...w("colorings").querySelectorAll("but\
ton")]}function Q(t){return w(t)}function vo(t){let{first:e,fromNs:s}=t.device.steps,o=t.stepAt(t.timeNs);w("steps").hidden=
!s.length;let n=Q("step");Object.assign(n,{min:e,max:e+s.length-1}),n.title=`Jump to a step, from ${n.min} to ${n.max}`,
n.value=o>=0?String(e+o):""}function ds(t,e){let{device:s,memory:o}=t;document.documentElement.dataset.theme=p.theme;let n={
view:e,axis:t.countsEvents?"events":"time",search:p.search};for(let[r,i]of Object.entries(n))Object.assign(w(r),{value:i});
Q("axis").disabled=!s.hasTime||!o.count||!!s.sketch,Q("search").disabled=!!s.sketch,Q("fold").checked=p.fold!==0,w("fold\
ing").hidden=!s.kneeBytes&&!s.timeFolds.fromNs.length,w("viewer").hidden=!t.hasBlocks&&!t.rows.length&&!o.reservedAt(0);
for(let r of["below","to-views"])w(r).hidden=!!s.sketch;for(let r of hs()){let{obstacle:i}=s.colorings[r.value];r.disabled=
!!i||!t.hasBlocks,r.title=i?`Not here: ${i}`:"",r.setAttribute("aria-pressed",String(t.hasBlocks&&r.value===t.by))}vo(t),
w("tab-tensors").textContent=t.facts.hasShapes?"Tensors":"Blocks";for(let r of Pt)w(`tab-${r}`).setAttribute("aria-press\
ed",String(r===It(t)))}function Eo(t){let e=Object.keys(t.device.colorings).filter(s=>!t.device.colorings[s].obstacle);v(
{by:e[(e.indexOf(t.by)+1)%e.length],band:-1})}function Rt(t,e){t.showStep(t.stepAt(t.timeNs)+e)}function us(){let t=p.theme?
p.theme==="dark":matchMedia("(prefers-color-scheme: dark)").matches;v({theme:t?"light":"dark"})}function ps(t){let e=t.window.
map(o=>t.timeAt(o)),s=p.from>=0;v({axis:p.axis==="events"?"time":"events",from:-1,to:-1}),s&&t.show(t.positionAt(e[0]),t.
positionAt(e[1]))}function ls(t,e){t.goTo(Math.max(t.moment,0)+e)}function ms(t,e){let{startNs:s}=t.process.spans,o=p.span>=
0?t.work.indexOf(p.span)+e:t.work.findIndex(n=>s[n]>=t.timeNs);t.work[o]!==void 0&&t.selectSpan(t.work[o])}function Oo(t){
let[e,s]=t.window;v({..._,since:t.momentAt(e),at:t.momentAt(s)})}function Ao(t){t.peakMoment<0?v(_):t.goTo(t.peakMoment)}
var fs={w:()=>dt(1/1.5),"+":()=>dt(1/1.5),s:()=>dt(1.5),"-":()=>dt(1.5),a:()=>vt(-.2),d:()=>vt(.2),r:()=>$t(1/2),f:()=>$t(
2),0:()=>v(j),ArrowLeft:t=>ls(t,-1),ArrowRight:t=>ls(t,1),j:t=>ms(t,-1),k:t=>ms(t,1),"[":t=>Rt(t,-1),"]":t=>Rt(t,1),c:Eo,
z:()=>v({fold:p.fold?0:1}),v:Oo,p:Ao,e:ps,t:us,"/":()=>w("search").focus(),"?":()=>w("help").toggleAttribute("open"),Escape:()=>v(
{..._,search:"",band:-1}),...Object.fromEntries(Pt.map((t,e)=>[e+1,()=>v({tab:t})]))};function bs(t){w("view").addEventListener(
"change",()=>Kt(Number(Q("view").value))),w("search").addEventListener("input",()=>v({search:Q("search").value})),w("axi\
s").addEventListener("change",()=>ps(t())),w("fold").addEventListener("change",()=>v({fold:Q("fold").checked?1:0})),w("t\
heme").addEventListener("click",us),w("to-views").addEventListener("click",()=>w("viewer").scrollIntoView({behavior:"smo\
oth"})),w("step-back").addEventListener("click",()=>Rt(t(),-1)),w("step-on").addEventListener("click",()=>Rt(t(),1));let e=()=>{
let s=Math.round(Q("step").valueAsNumber);Number.isFinite(s)&&t().showStep(s-t().device.steps.first)};w("step").addEventListener(
"change",e),w("step").addEventListener("keydown",({key:s})=>s==="Enter"&&e());for(let s of hs())s.addEventListener("clic\
k",()=>v({by:s.value,band:-1}));for(let s of Pt)w(`tab-${s}`).addEventListener("click",()=>v({tab:s}));addEventListener(
"keydown",s=>{let{target:o}=s,n=o instanceof HTMLInputElement&&o.type!=="checkbox"||o instanceof HTMLSelectElement;s.ctrlKey||
s.metaKey||s.altKey||!fs[s.key]||n&&s.key!=="Escape"||(s.preventDefault(),n&&w("timeline").focus({preventScroll:!0}),fs[s.
key](t()))})}function V(t,e){return{high:t.high[e],low:t.low[e]}}function gs(t){return{high:Number(BigInt(t)>>32n),low:Number(BigInt(
t)&0xffffffffn)}}function Ct({high:t,low:e}){return`0x${(BigInt(t)<<32n|BigInt(e)).toString(16)}`}function K(t,e){return(e.
high-t.high)*2**32+(e.low-t.low)}function ce({high:t,low:e}){return t*2**32+e}function ys({high:t}){return t>=2**31}function le(t,e){let s=t.spanName(e),o=s.slice(0,1e3).replace(/^void /,"").replace(/(\b\w+|\(anonymous namespace\))::/g,
""),n=B("",()=>t.selectSpan(e),{class:"link wrapping",title:s});return n.append(u("span",{class:"kernel"},o)),n}function ws(t){
if(!t.work.length)return E("This file has no GPU activity. memprof record captures it; with a PyTorch snapshot, also giv\
e memprof render a trace of the same run.");let{startNs:e,lengthNs:s,name:o}=t.process.spans,n=p.since>=0,[r,i]=n?[t.memory.
timeOf(p.since),t.timeNs]:t.window.map(l=>t.timeAt(l)),a=new Map;for(let l of t.workDuring(r,i)){let m=a.get(o[l])??{count:0,
totalNs:0,longest:l,runsNow:!1};m.count++,m.totalNs+=s[l],s[l]>s[m.longest]&&(m.longest=l),m.runsNow||=e[l]<=t.timeNs&&t.
timeNs<=e[l]+s[l],a.set(o[l],m)}let c=et("kernels",[...a.values()],[{title:"Total",value:l=>l.totalNs,show:l=>M(l.totalNs)},
{title:"Runs",value:l=>l.count,show:l=>T(l.count)},{title:"Longest",value:l=>s[l.longest],show:l=>M(s[l.longest])},{title:"\
Name",look:"text",value:l=>t.spanName(l.longest),show:l=>le(t,l.longest)}],l=>R({dimmed:t.isSpanDimmed(l.longest),selected:l.
runsNow}));return u("div",{},E(`Work in the ${n?"selected span":"window above"}. Marked rows were running ${t.momentLabel}\
.`),c)}var Dt=class{constructor(e,s){this.process=e,this.device=s,this.texts=e.factTexts,this.hasShapes=s.forms.shape.some(o=>o>
0),this.walksOf=new Map,s.holders.row.forEach((o,n)=>{this.walksOf.set(o,[...this.walksOf.get(o)??[],n])})}form(e,s){return this.
texts[this.device.forms[s][this.device.tensors.form[e]]]}owner(e,s){return this.texts[this.device.owners[s][this.device.
tensors.owner[e]]]}module(e){return this.owner(e,"module")||this.owner(e,"model")}node(e){return this.device.owners.node[this.
device.tensors.owner[e]]}role(e){return this.device.hasRoles?this.process.roles[this.device.tensors.role[e]].label:""}operator(e){
return this.texts[this.device.operatorOfStack[this.device.blocks.stack[e]]]}holder(e,s){let o=this.walksOf.get(e);if(!o)
return null;let{holders:n}=this.device,r=c=>Math.abs(n.timeNs[c]-s),i=o.reduce((c,l)=>r(l)<r(c)?l:c),a=this.texts[n.holder[i]];
return{name:a,path:this.texts[n.path[i]]||a,timeNs:n.timeNs[i]}}};var Ft=class extends at{change(e){return this.slotsAt(e+1).reduce((s,o)=>s+o)-this.levels[e]}recolor(){}slotsAt(e){let s=new Float64Array(
J),o=this.device.sketch?.bytes??[];return this.coloring.bands.forEach((n,r)=>{s[U(r,!1)]=o[r*this.count+Math.max(e-1,0)]}),
s}};function me(t){return t===5||t===6||t===7}function To(t,e){let{lane:s,row:o,startNs:n}=t.spans,r=new Map;for(let i of e.
lanes)r.set(i,Array.from({length:t.lanes[i].rows},()=>[]));for(let i=0;i<s.length;i++)o[i]!==15&&r.get(s[i])?.[o[i]]?.push(
i);return[...r].flatMap(([i,a])=>a.map((c,l)=>({label:l===0?t.lanes[i].label:"",spans:c,starts:Float64Array.from(c,m=>n[m])})))}
var Ht=class{constructor(e,s){this.process=e,this.device=s,this.memory=s.sketch?new Ft(e,s):new at(e,s),this.facts=new Dt(
e,s),this.matches=null,this.rows=To(e,s),this.work=this.rows.flatMap(({spans:o})=>o.filter(n=>me(e.spans.kind[n]))).sort(
(o,n)=>o-n)}get by(){let e=Object.hasOwn(this.device.colorings,p.by)?this.device.colorings[p.by]:null;return e&&!e.obstacle?
p.by:this.device.firstColoring}get coloring(){return this.device.colorings[this.by]}get hasBlocks(){return this.coloring.
bands.length>0}get prediction(){return this.device.predictions.find(({set:e})=>e===p.remedies)}get countsEvents(){return!this.
memory.count||this.device.sketch?!1:p.axis==="events"||!this.device.hasTime}get folds(){return p.fold&&!this.countsEvents?
this.device.timeFolds:$e}get extent(){let e=Math.ceil(this.memory.count/100);return this.countsEvents?[0,this.memory.count+
e]:[this.positionAt(this.device.fromNs),this.positionAt(this.device.toNs)]}get window(){return p.from<0||p.to<=p.from?this.
extent:[pt(this.folds,p.from),pt(this.folds,p.to)]}show(e,s){let[o,n]=this.extent,r=Math.min(Math.max(s-e,this.countsEvents?
8:100),n-o),i=N((e+s-r)/2,o,n-r);r>=n-o?v({from:-1,to:-1}):v({from:bt(this.folds,i),to:bt(this.folds,i+r)})}momentAt(e){
return this.countsEvents?N(Math.floor(e),0,this.memory.count):this.memory.momentAt(bt(this.folds,e))}positionOf(e){return this.
countsEvents?e:pt(this.folds,Math.max(this.memory.timeOf(e),this.device.fromNs))}timeAt(e){if(!this.countsEvents)return bt(
this.folds,e);let s=this.momentAt(e),[o,n]=this.timesAround(s);return o+(n-o)*Math.min(e-s,1)}positionAt(e){if(!this.countsEvents)
return pt(this.folds,e);let s=this.memory.momentAt(e),[o,n]=this.timesAround(s);return n<=o?s:s+N((e-o)/(n-o),0,1)}timesAround(e){
return[this.memory.timeOf(e),e<this.memory.count?this.memory.timeOf(e+1):this.process.endNs]}get moment(){return p.at>=0?
Math.min(p.at,this.memory.count):this.peakMoment}get peakMoment(){let{sketch:e,peakEvents:s}=this.device;return e&&s>=0?
this.memory.fullest(0,this.memory.count):s}get timeNs(){return p.time>=0?p.time:this.moment===this.peakMoment?this.device.
peakNs:this.memory.timeOf(this.moment)}describe(e,s=this.memory.timeOf(e)){return this.device.hasTime?M(s):`entry ${T(s)}`}get momentLabel(){
if(!this.device.hasHistory)return"when the snapshot was taken";let e=this.describe(this.moment,this.timeNs);return this.
moment===this.peakMoment?`at the peak, ${e}`:`at ${e}`}goTo(e,s={}){let o=N(e,0,this.memory.count);v({..._,at:o,...s});let[
n,r]=this.window,i=p.time>=0?this.positionAt(p.time):this.positionOf(o);(i<n||i>r)&&this.show(i-(r-n)/2,i+(r-n)/2)}stepAt(e){
return S(this.device.steps.fromNs,e)-1}showStretch(e,s){let[o,n]=[this.memory.momentAt(e),this.memory.momentAt(s-1)],r=this.
memory.fullest(o,Math.max(o,n));v({..._,at:r,time:this.memory.timeOf(r)<e?e:-1});let[i,a]=[this.positionAt(e),this.positionAt(
s)];this.show(i-(a-i)/30,a+(a-i)/30)}showStep(e){let{fromNs:s,toNs:o}=this.device.steps,n=N(e,0,s.length-1);s.length&&this.
showStretch(s[n],o[n])}selectSpan(e){let s=this.process.spans.startNs[e];this.goTo(this.memory.momentAt(s),{time:s,span:e})}spanName(e){
return this.process.texts[this.process.spans.name[e]]}isSpanDimmed(e){return this.matches!==null&&!this.matches.texts[this.
process.spans.name[e]]}launchOf(e){let s=this.process.spans.callDistance[e];return s?e-s:-1}workDuring(e,s){let{startNs:o,
lengthNs:n}=this.process.spans;return this.work.filter(r=>o[r]<=s&&o[r]+n[r]>=e)}framesOf(e){let{first:s,frames:o}=this.
process.stacks;return Array.from(o.subarray(s[e],s[e+1]))}isFolded(e){return this.process.frames.display[e]===0}isNote(e){
return this.process.frames.display[e]===2}frameLabel(e){return this.process.texts[this.process.frames.label[e]]}};function Wt(t,e,s){return u("span",{class:"named"},rt(t.memory.colorOfBand(s)),F(t.process.sites[e],()=>z({site:e})))}function ks(t){
let e=t.memory.liveByStack(t.moment),s=t.memory.bySite(e),o=I(s);if(!s.length)return E(t.hasBlocks?`Nothing was live ${t.
momentLabel}.`:"This file has no blocks to list.");let n=new Set(e.filter(({stack:r})=>t.matches?.stacks[r]).map(({stack:r})=>t.
process.stacks.site[r]));return et("sites",s,[{title:"Live",value:r=>r.bytes,show:r=>x(r.bytes)},{title:"Share",value:r=>r.
bytes,show:r=>mt(r.bytes,o)},{title:"Blocks",value:r=>r.blocks,show:r=>T(r.blocks)},{title:"Site",look:"text",value:r=>t.
process.sites[r.site],show:r=>Wt(t,r.site,r.band)}],r=>R({dimmed:t.matches&&!n.has(r.site),selected:r.site===p.site}))}var pe=6,xs={0:"allocated",1:"freed",2:"free requested for"},_o={3:"a segment taken",4:"a segment given back",5:"out of \
memory"},$o={5:"Kernel",6:"Copy",7:"Fill"};function Y(t){return u("h3",{},t)}function Ro(t,e,s){let o=u("dd",{"data-fact":t},
e);return s!==void 0&&(o.dataset.bytes=String(s)),[u("dt",{},t),o]}function st(t){let e=t.filter(([,s])=>s);return u("dl",
{},...e.flatMap(([s,o,n])=>Ro(s,o,n)))}function D(t,e,s=""){return[t,x(e)+s,e]}function be(t,e,s){if(!e)return E(s);let o=t.
map(([n,r])=>u("li",{},u("span",{class:"figure"},n),r));return e>t.length&&o.push(u("li",{class:"note"},`and ${T(e-t.length)}\
 more`)),u("ul",{},...o)}function fe(t,e,s){return be(e.slice(0,pe).map(({site:o,bytes:n,band:r})=>[x(n),Wt(t,o,r)]),e.length,
s)}function vs(t,e,s){let o=r=>[M(t.process.spans.lengthNs[r]),le(t,r)],n=e.slice(0,pe).map(o);return be(n,e.length,t.work.
length?s:"This file has no GPU activity.")}function Po({facts:t,process:e,memory:s},o){let n=t.owner(o,"name")||t.module(
o)||e.sites[s.siteOf(o)];return`${t.form(o,"shape")} ${n}`.trim()}function Es(t,e,s=Po(t,e)){return F(s,()=>z({block:e}))}
function Et(t,e,s=!1){let{texts:o,frames:n}=t.process,r=t.framesOf(e);if(!r.length)return E("No stack was recorded.");if(t.
isNote(r[0]))return E(`No stack: ${t.frameLabel(r[0]).replace("no stack: ","")}.`);let i=r.filter(l=>s||!t.isFolded(l)),
a=i.map(l=>{let m=`${o[n.name[l]]}
${o[n.file[l]]}`;return u("li",{class:R({note:t.isFolded(l)}),title:m},t.frameLabel(l))}),c=u("ol",{class:"stack"},...a);
if(i.length<r.length){let l=()=>c.replaceWith(Et(t,e,!0));c.append(u("li",{},B(`Show ${C(r.length-i.length,"folded frame")}`,
l)))}return c}function he(t){let{memory:e,moment:s}=t;if(s<0)return[D("Live",t.device.peakBytes)];if(!t.hasBlocks)return[];
let o=D("Live",e.levels[s]);return e.knowsReserved?[o,D("Reserved",e.reservedAt(s))]:[o]}function Io(t){let{events:e,blocks:s}=t.
device,o=e.kind[t.moment-1];if(!(o in xs))return _o[o]??"";let n=e.subject[t.moment-1];return Es(t,n,`${xs[o]} ${x(s.bytes[n])}`)}
function Co(t){let{timeNs:e}=t;return tt(t).map(({stretches:o,describe:n})=>{let r=S(o.fromNs,e)-1;return r>=0&&e<=o.toNs[r]?
n(r).name:""}).filter(Boolean).join(", ")}function Do(t){let{memory:e,moment:s,device:o}=t,n=[Y("Running on the GPU"),vs(
t,t.workDuring(t.timeNs,t.timeNs),"Nothing was running.")];if(!t.hasBlocks)return[u("h2",{},"No memory data"),E(t.work.length?
"Click a kernel for its launch call and range.":"There is nothing to select in this file.")];if(s<0)return[u("h2",{},`Me\
mory ${t.momentLabel}`),st(he(t)),E("The timeline no longer holds this moment, but its sites and stacks are exact.")];let r=e.
liveBlocks(s).filter(i=>t.matches?.block(i)??!0).sort((i,a)=>o.blocks.bytes[a]-o.blocks.bytes[i]);return[u("h2",{},`Memo\
ry ${t.momentLabel}`),st([...he(t),["During",Co(t)],["Latest entry",Io(t)]]),Y(`Largest of ${C(r.length,t.matches?"match\
ing block":"live block")}`),be(r.slice(0,pe).map(i=>[x(o.blocks.bytes[i]),Es(t,i)]),r.length,"None."),...t.work.length?n:
[]]}function Fo(t,e,s){let{startNs:o,kind:n}=t.process.spans;return t.work.filter(r=>{let i=t.launchOf(r),a=o[i<0?r:i];return n[r]===
5&&a>=e&&a<=s})}function Os(t,e){let{facts:s,memory:o,device:n}=t,r=s.owner(e,"moduleClass"),i=s.holder(e,t.timeNs);return[
D("Size",n.blocks.bytes[e]),["Shape",s.form(e,"shape")],["Type",s.form(e,"type")],[n.rolesAreInferred?"Role (inferred)":
"Role",s.role(e)],["Name",s.owner(e,"name")],["Module",`${s.module(e)}${r?` (${r})`:""}`],["Operator",s.operator(e)],["H\
eld by",i?`${i.path}, as found at ${M(i.timeNs)}`:""],["Site",Wt(t,o.siteOf(e),o.bandOf(e))]]}function As({facts:t},e){return u(
"h2",{},t.form(e,"shape")?"Tensor":"Block")}function Ho(t,e){return[As(t,e),st(Os(t,e)),Y("Allocated at"),Et(t,t.device.
blocks.stack[e])]}function Wo(t,e){if(e>=t.memory.blockCount)return Ho(t,e);let{memory:s,device:o,process:n}=t,{born:r,died:i,
stream:a,pool:c,stack:l}=o.blocks,m=V(o.blocks,e),h=s.timeOf(r[e]),f=i[e]?s.timeOf(i[e]):n.endNs,d=Fo(t,h,f),y=`${r[e]&&
i[e]?"":"at least "}${M(f-h)}`,O=$=>B(t.describe($),()=>t.goTo($,{block:e}));return[As(t,e),st([...Os(t,e),["Allocated",
r[e]?O(r[e]):"before the timeline starts"],["Freed",i[e]?O(i[e]):"never"],["Lifetime",o.hasTime&&o.hasHistory?y:""],["St\
ream",o.knowsStreams?n.texts[a[e]]||"default":"unknown"],["Pool",n.texts[c[e]]],["Address",o.hasAddresses&&!ys(m)?Ct(m):
""]]),Y("Allocated at"),Et(t,l[e]),...i[e]?[Y("Freed at"),Et(t,o.events.stack[i[e]-1])]:[],Y(`${C(d.length,"kernel")} la\
unched during its life`),vs(t,d,"None.")]}function Go(t,e){let{texts:s,spans:o,lanes:n}=t.process,r=t.launchOf(e),i=me(o.
kind[e]),a=t.memory.fullest(t.memory.momentAt(o.startNs[e]-1),t.memory.momentAt(o.startNs[e]+o.lengthNs[e])),c=r<0?"not \
in this file":`${t.spanName(r)} at ${M(o.startNs[r])}, on ${n[o.lane[r]].label}`;return[u("h2",{},$o[o.kind[e]]??"Range"),
u("p",{class:"name"},t.spanName(e)),st([["Started",`${M(o.startNs[e])}, on ${n[o.lane[e]].label}`],["Took",M(o.lengthNs[e])],
["Launched by",i?c:""],["Operator",s[o.operator[e]]],["Range",s[o.range[e]]],...he(t),...i||!t.memory.count?[]:[D("Its p\
eak",t.memory.levels[a])]]),u("pre",{},s[o.details[e]])]}function Uo(t,e,s){let{memory:o}=t,{born:n,died:r}=t.device.blocks,
i=f=>o.bySite(o.byStack(o.blocksWhere(f))),a=i(f=>n[f]>e&&o.isLive(f,s)),c=i(f=>o.isLive(f,e)&&!o.isLive(f,s)),l=i(f=>n[f]>
e&&r[f]>0&&r[f]<=s),m=new Map(c.map(({site:f,bytes:d})=>[f,d])),h=a.map(f=>({...f,bytes:f.bytes-(m.get(f.site)??0)})).filter(
({bytes:f})=>f>0);return[u("h2",{},`From ${t.describe(e)} to ${t.describe(s)} `,B("zoom",()=>t.show(t.positionOf(e),t.positionOf(
s)))),st([D("Change",o.levels[s]-o.levels[e]),D("Highest",o.levels[o.fullest(e,s)]),D("Survived",I(a),", allocated here \
and still live"),D("Freed",I(c),", that was live before"),D("Came and went",I(l))]),Y("Grew"),fe(t,h.sort((f,d)=>d.bytes-
f.bytes),"No site grew."),Y("Was freed"),fe(t,c,"Nothing older was freed."),Y("Survived"),fe(t,a,"Nothing that was alloc\
ated here.")]}function Vo(t,e){let s=t.memory.liveByStack(t.moment).filter(({stack:o})=>t.process.stacks.site[o]===e).sort(
(o,n)=>n.bytes-o.bytes);return[u("h2",{},"Site"),u("p",{class:"name"},t.process.sites[e]),st([D("Live",I(s),` ${t.momentLabel}\
, from ${C(s.length,"stack")}`)]),...s.slice(0,3).flatMap(({stack:o,bytes:n,blocks:r})=>[Y(`${x(n)} in ${C(r,"block")}`),
Et(t,o)])]}function Ns(t){return p.block>=0&&p.block<t.device.blocks.bytes.length?Wo(t,p.block):p.span>=0&&p.span<t.process.
spans.kind.length?Go(t,p.span):p.site>=0&&p.site<t.process.sites.length?Vo(t,p.site):p.since>=0&&p.since<=t.moment?Uo(t,
p.since,t.moment):Do(t)}var Yo=.003,Ts=-1,Ls=-2,ot={showsAll:!1,focus:[]};function jo(t,e){let s=t.framesOf(e),o=s.filter(n=>ot.showsAll||!t.isFolded(
n));return!o.length||t.isNote(s[0])?[t.process.sites[t.process.stacks.site[e]]]:o.reverse().map(n=>t.frameLabel(n))}function Ss(t){
return{label:t,bytes:0,matches:!1,band:Ls,children:new Map}}function Ms(t,e,{stack:s,bytes:o,band:n}){e.bytes+=o,e.matches||=
!t.matches||t.matches.stacks[s]===1,e.band===Ls?e.band=n:e.band!==n&&(e.band=Ts)}function Xo(t){let e=Ss("all live memor\
y");for(let s of t.memory.liveByStack(t.moment)){let o=e;Ms(t,e,s);for(let n of jo(t,s.stack)){let r=o.children.get(n)??
Ss(n);o.children.set(n,r),Ms(t,r,s),o=r}}return e}function Ko(t){let e=t;for(let s of ot.focus)e=e?.children.get(s);return e}
function ge(t){let e=Xo(t);if(!e.bytes)return E(`Nothing was live ${t.momentLabel}.`);let s=a=>{Object.assign(ot,a);let c=ge(
t);i.replaceWith(c),c.querySelector("button")?.focus({preventScroll:!0})},o=Ko(e),n=(a,c,l)=>{let m=`${a.label}: ${x(a.bytes)}\
 (${mt(a.bytes,e.bytes)})`,h=a.band===Ts?"var(--muted)":t.memory.colorOfBand(a.band),f=B(m,()=>s({focus:c}),{class:R({dimmed:!a.
matches}),style:`--band:${h}`,"data-bytes":a.bytes}),d=o&&c.length<ot.focus.length,g=[...a.children.values()].filter(y=>d?
y.label===ot.focus[c.length]:y.bytes>=(o??e).bytes*Yo).sort((y,O)=>O.bytes-y.bytes).map(y=>n(y,[...c,y.label],d?y.bytes:
a.bytes));return u("div",{style:`width:${100*a.bytes/l}%`},f,u("div",{class:"children"},...g))},r=B(ot.showsAll?"Fold fr\
amework frames":"Show all frames",()=>s({showsAll:!ot.showsAll,focus:[]})),i=u("div",{},u("p",{class:"note"},"Callers ar\
e above. Click a frame to widen it. ",r),u("div",{id:"flame"},n(e,[],e.bytes)));return i}function zo(t,e,s){let{color:o,label:n,shortLabel:r}=t.coloring.bands[e],i=e===p.band,a=F(r,()=>v({band:i?-1:e}),{title:n,
id:`band-${e}`,"aria-pressed":String(i)});return u("li",{class:R({dimmed:p.band>=0&&!i}),"data-label":n,"data-bytes":s},
rt(o),a,u("span",{class:"figure"},s?x(s):""))}function Bs(t){if(!t.hasBlocks)return[];let e=t.memory.liveByBand(t.moment),
s=t.coloring.bands.map((c,l)=>({band:l,bytes:e?.[l]??0})),o=c=>u("ul",{},...c.map(({band:l,bytes:m})=>zo(t,l,m))),n=s.filter(
({bytes:c})=>c).sort((c,l)=>l.bytes-c.bytes),r=s.filter(({bytes:c})=>!c),i=t.by==="role"&&t.device.rolesAreInferred?", b\
y inferred role":"",a=[];if(e?a.push(u("h3",{},`Live ${t.momentLabel}${i}`),o(n)):a.push(E("The timeline no longer holds\
 the peak. Click a moment for its figures.")),e&&!n.length&&a.push(E("Nothing.")),t.memory.knowsReserved&&t.moment>=0){let c=u(
"span",{class:"figure"},x(t.memory.reservedAt(t.moment)));a.push(u("p",{class:"reserved"},u("i",{class:"line"}),u("span",
{},"reserved"),c))}return e&&r.length&&a.push(u("h3",{},"At other times")),r.length&&a.push(o(r)),a}var Zo=.1,_s=new WeakMap;function Qo({device:t,process:e,facts:s,matches:o},n){let{parent:r}=t.modules,i=Array.from(r,(c,l)=>({
id:l,bytes:0,byRole:e.roles.map(()=>0),matches:!1,children:[]}));for(let c of n){let l=t.blocks.bytes[c],m=!o||o.block(c);
for(let h=s.node(c),f=-1;h!==f;f=h,h=r[h])i[h].bytes+=l,i[h].byRole[t.tensors.role[c]]+=l,i[h].matches||=m}let a=i.filter(
({bytes:c})=>c).sort((c,l)=>l.bytes-c.bytes);for(let c of a)r[c.id]!==c.id&&i[r[c.id]].children.push(c);return a.filter(
({id:c})=>r[c]===c)}function Jo({process:t},e,s){let o=t.roles.map((n,r)=>({...n,bytes:e.byRole[r]})).filter(({bytes:n})=>n).
sort((n,r)=>r.bytes-n.bytes).map(({label:n,color:r,bytes:i})=>u("i",{style:`width:${100*i/s}%;background:${r}`,title:`${n}\
: ${x(i)}`}));return u("span",{class:"roles"},...o)}function ye(t){let{device:e,facts:s}=t;if(!e.hasModules)return E("Th\
is file does not know its tensors' modules. Those come from running a PyTorch model under memprof record.");let o=Qo(t,t.
memory.liveBlocks(t.moment));if(!o.length)return E(`No block is known to have been live ${t.momentLabel}.`);let n=o.reduce(
(m,{bytes:h})=>m+h,0),r=_s.get(e)??new Map;_s.set(e,r);let i=({id:m,children:h},f)=>{if(!h.length)return u("span",{class:"\
opener"});let d=()=>{r.set(m,!f),l.replaceWith(ye(t)),document.getElementById(`module-${m}`)?.focus({preventScroll:!0})},
g={id:`module-${m}`,class:"link opener",title:"","aria-expanded":String(f)};return B(f?"▾":"▸",d,g)},a=(m,h)=>{let[f,
d,g]=[e.modules.name,e.modules.ownName,e.modules.moduleClass].map(Vt=>s.texts[Vt[m.id]]),y=r.get(m.id)??m.bytes>=n*Zo,O=()=>v(
{search:p.search===f?"":f}),$=u("span",{class:"named",style:`padding-left:${h*16}px`},i(m,y),F(d,O,{title:`Show ${f} alo\
ne in the timeline`}),u("span",{class:"note"},g));return[u("tr",{class:R({dimmed:!m.matches}),"data-name":f,"data-bytes":m.
bytes},u("td",{},x(m.bytes)),u("td",{},mt(m.bytes,n)),u("td",{class:"text"},$),u("td",{class:"chart"},Jo(t,m,n))),...y?m.
children.flatMap(Vt=>a(Vt,h+1)):[]]},c=Object.entries({Live:"",Share:"",Module:"text","By role":"chart"}).map(([m,h])=>u(
"th",{class:h},m)),l=u("table",{id:"modules"},u("thead",{},u("tr",{},...c)),u("tbody",{},...o.flatMap(m=>a(m,0))));return l}function $s(t){return t%2?-(t+1)/2:t/2}function sn(t,{columnStart:e,count:s,flags:o}){let n=o&1?new Float64Array(s):new Uint32Array(
s),r=e,i=0;for(let a=0;a<s;a++){let c=0,l=1;for(;t[r]>=128;)c+=(t[r++]-128)*l,l*=128;c+=t[r++]*l,i=o&2?i+$s(c):c,n[a]=i}
return n}async function on(t){let e=atob(t),s=new Uint8Array(e.length);for(let c=0;c<e.length;c++)s[c]=e.charCodeAt(c);let o=new Blob(
[s]).stream().pipeThrough(new DecompressionStream("deflate")),n=new Uint8Array(await new Response(o).arrayBuffer()),r=n.
indexOf(0),i=new TextDecoder().decode(n.subarray(0,r)),a=n.subarray(r+1);return JSON.parse(i,(c,l)=>l?.columnStart===void 0?
l:sn(a,l))}function nn({events:t,blocks:e}){t.subject=new Uint32Array(t.kind.length),e.born=new Uint32Array(e.bytes.length),
e.died=new Uint32Array(e.bytes.length);let s=0;for(let o=0;o<t.kind.length;o++){let n=s-$s(t.blockDistance[o]);t.subject[o]=
n,t.kind[o]===0?(e.born[n]=o+1,s=n):t.kind[o]===1&&(e.died[n]=o+1)}}function rn({tensors:t}){let e=0;t.form=t.formDistance.
map(s=>s?e-s:e++)}function an({blocks:t,peakBlocks:e}){if(e.bytes.length)for(let s of["bytes","stack"]){let o=new Float64Array(
t[s].length+e[s].length);o.set(t[s]),o.set(e[s],t[s].length),t[s]=o}}function cn(t){if(!t.sketch)return;let{timeNs:e,reservedBytes:s}=t.
sketch;Object.assign(t.events,{timeNs:e,reservedBytes:s,kind:new Uint32Array(e.length).fill(6)})}async function Rs(t){let[
e,s]=await Promise.all(t.split(" ").map(on));return e.devices.forEach((n,r)=>{Object.assign(n,s.devices[r]),nn(n),rn(n),
an(n),cn(n)}),{...e,factTexts:s.texts,roles:s.roles,phases:s.phases}}function Ps(t){return t.match(/\d+|\*/g)??[]}function Is(t){if(!(/^[[(]? *(\d+|\*)((?: *[,x×] *| +)(\d+|\*))* *,? *[\])]?$/.
test(t)&&!/^0x/.test(t)))return null;let s=Ps(t),[o,n]=[/^[[(]/.test(t),/[\])]$/.test(t)];return r=>{let i=Ps(r);return i.
some((a,c)=>{let l=c+s.length;return l>i.length||o&&c>0||n&&l<i.length?!1:s.every((m,h)=>m==="*"||m===i[c+h])})}}function ln(t,e){if(/^0x[0-9a-f]{1,16}$/.test(e)){let r=gs(e);return i=>{let a=K(V(t,i),r);return a>=0&&a<Math.max(t.bytes[i],
1)}}let s=e.replace(/^[<>]?=?/,""),o=Ge(s);if(o===null)return null;if(e.startsWith(">"))return r=>t.bytes[r]>=o;if(e.startsWith(
"<"))return r=>t.bytes[r]<=o;let n=/[kmgtp]/.test(s)?o/200:0;return r=>Math.abs(t.bytes[r]-o)<=n&&x(t.bytes[r])===x(o)}function mn({
device:t,facts:e},s){let o=Array.from(t.forms.shape,n=>s(e.texts[n]));return n=>o[t.tensors.form[n]]}function fn({device:t,
process:e,facts:s},o){let n=y=>y.toLowerCase().includes(o),r=s.texts.map(n),{forms:i,owners:a,modules:c,tensors:l,holders:m}=t,
h=[a.name,a.module,a.moduleClass,a.model,a.folded],f=Array.from(a.node,(y,O)=>r[c.name[y]]||h.some($=>r[$[O]])),d=e.roles.
map(({label:y})=>t.hasRoles&&n(y)),g=new Set(m.row.filter((y,O)=>r[m.holder[O]]||r[m.path[O]]));return y=>f[l.owner[y]]||
d[l.role[y]]||r[i.type[l.form[y]]]||r[t.operatorOfStack[t.blocks.stack[y]]]||g.has(y)}function hn(t,e,s){let{frames:o,stacks:n,
sites:r}=t.process,i=r.map(c=>c.toLowerCase().includes(e)),a=c=>s[o.label[c]]||s[o.name[c]]||s[o.file[c]];return Uint8Array.
from(n.site,(c,l)=>i[c]||t.framesOf(l).some(a)?1:0)}function dn(t,e){let{blocks:s}=t.device,o=ln(s,e),n=Is(e);if(o||n){let c=n?
mn(t,n):()=>!1;return{block:m=>c(m)||(o?.(m)??!1),stacks:new Uint8Array(t.process.stacks.site.length),texts:[]}}let r=t.
process.texts.map(c=>c.toLowerCase().includes(e)),i=hn(t,e,r),a=fn(t,e);return{block:c=>i[s.stack[c]]===1||a(c),stacks:i.
slice(),texts:r}}function Cs(t,e,s){let{memory:o,device:n,process:r}=t,i=e.trim().toLowerCase();if(n.sketch||!i&&s<0)return null;
let a=i?dn(t,i):null,c=m=>(s<0||o.bandOf(m)===s)&&(!a||a.block(m)),l=a&&s<0?a.stacks:new Uint8Array(r.stacks.site.length);
return n.blocks.stack.forEach((m,h)=>{!l[m]&&c(h)&&(l[m]=1)}),{block:c,stacks:l,texts:a?.texts??r.texts.map(()=>!0)}}var un=6,Ds=new WeakMap;function pn({segments:t,blocks:e},s){let o=[...s.pieces.map(a=>({placed:a,table:t})),...s.blocks.
map(a=>({placed:a,table:e}))],n=V(o[0].table,o[0].placed.row),r=o.map(({placed:a,table:c})=>{let l=K(n,V(c,a.row));return{
placed:a,start:l,end:l+c.bytes[a.row]}}),i=-1/0;for(let{placed:a,start:c,end:l}of r.sort((m,h)=>m.start-h.start))i=Math.
max(i,c),a.offset=s.bytes-(i-c),s.bytes+=Math.max(l-i,0),i=Math.max(i,l)}function bn(t){let e=t.filter(({isPrivate:o})=>o).
slice(un-1);if(e.length<2)return t;let s={name:`${e.length} more private pools`,isPrivate:!0,bytes:0,pieces:[],blocks:[]};
for(let o of e){let n=({row:r,offset:i})=>({row:r,offset:i+s.bytes});s.pieces=s.pieces.concat(o.pieces.map(n)),s.blocks=
s.blocks.concat(o.blocks.map(n)),s.bytes+=o.bytes}return[...t.filter(o=>!e.includes(o)),s]}function Fs({device:t,process:e,
memory:s}){let o=Ds.get(t);if(o)return o;let n=new Map,r=h=>{let f=n.get(h)??{name:h,isPrivate:!1,bytes:0,pieces:[],blocks:[]};
return n.set(h,f),f},i=h=>e.texts[h]||"default pool",{segments:a,blocks:c}=t;a.pool.forEach((h,f)=>{if(a.flags[f]&4)return;
let d=r(i(h));d.pieces.push({row:f,offset:0}),d.isPrivate||=a.isPrivate[f]===1});for(let h=0;h<s.blockCount;h++)r(c.plain[h]?
"straight from the driver":i(c.pool[h])).blocks.push({row:h,offset:0});for(let h of n.values())pn(t,h);let l=[...n.values()].
sort((h,f)=>Number(h.isPrivate)-Number(f.isPrivate)||f.bytes-h.bytes),m=bn(l.filter(({bytes:h})=>h));return Ds.set(t,m),
m}var gn=320,yn=36,wn=12,kn=.05;function Hs({born:t,died:e},s,o){return t[s]<=o&&(!e[s]||e[s]>o)}function we({bytes:t,born:e,
died:s},o,n,r){let i=xt(),a=c=>N(i.xOf(i.scene.positionOf(c)),b,b+i.width);for(let{row:c,offset:l}of o){if(e[c]>i.last||
s[c]&&s[c]<=i.first||t[c]*n<kn)continue;let h=e[c]?a(e[c]):b,f=s[c]?a(s[c]):b+i.width;r(c,h,l*n,Math.max(f-h,.5),t[c]*n)}}
function xn({device:t,memory:e},s,o,n,r){let i=new H(s,n+(r?ht:0)),a=n/o.bytes,[c,l,m]=["unused","paper","ink"].map(h=>i.
color(h));we(t.segments,o.pieces,a,(h,f,d,g,y)=>{i.box(c,f,d,g,y)}),we(t.blocks,o.blocks,a,(h,f,d,g,y)=>{let O=h===p.block?
m:e.colorOf(h),$=lt(e.slotOf[h])?Z:1;i.box(O,f,d,g,y>4?y-.5:y,$)}),we(t.segments,o.pieces,a,(h,f,d,g,y)=>{y>3&&i.box(l,f,
d+y-1,g,1)}),i.text("muted",x(o.bytes),b-8,n/2-2,"right"),i.text("muted","of addresses",b-8,n/2+11,"right"),r&&re(i,xt(),
n),ie(i,xt(),n)}function vn(t,e,s,o){let{blocks:n,segments:r}=t.device,i=a=>{let c=t.momentAt(xt().positionAt(a.offsetX)),
l=a.offsetY/o*s.bytes,m=(h,f)=>f.find(({row:d,offset:g})=>g<=l&&l<g+h.bytes[d]&&Hs(h,d,c))?.row;return{moment:c,block:m(
n,s.blocks),piece:m(r,s.pieces)}};e.onpointerleave=a=>W(a,[]),e.addEventListener("wheel",ae,{passive:!1}),e.onclick=a=>{
let{moment:c,block:l}=i(a);a.offsetX>=b&&v({..._,at:c,block:l??-1})},e.onpointermove=a=>{let{block:c,piece:l}=i(a),m=[];
c!==void 0&&m.push(ft(t,c),t.process.sites[t.memory.siteOf(c)]),l!==void 0&&m.push(`${c===void 0?"unused, ":""}in a segm\
ent of ${x(r.bytes[l])}`),W(a,a.offsetX>=b?m:[])}}function En({device:t,memory:e,moment:s},o){let n=s<0?e.count:s,r=(h,f)=>f.
reduce((d,{row:g})=>d+(Hs(h,g,n)?h.bytes[g]:0),0),[i,a]=[r(t.blocks,o.blocks),r(t.segments,o.pieces)],c=`${x(i)} in use${o.
pieces.length?` of ${x(a)} reserved`:""}`,l=o.isPrivate?", which no other pool can use":"",m=i||a?c+l:"nothing at this m\
oment";return u("p",{class:"pool","data-used":i,"data-reserved":a},u("b",{},o.name),u("span",{class:"note"},` ${m}`))}function Ws(t){
if(!t.device.hasAddresses)return[E("This file has no addresses, so its segments cannot be drawn over time.")];let e=Fs(t),
s=e.slice(0,wn),o=s.reduce((i,{bytes:a})=>i+a,0),n=s.flatMap(i=>{let a=Math.max(Math.round(gn*i.bytes/o),yn),c=i===s.at(
-1),l=u("canvas",{class:"pool-chart",style:`height:${a+(c?ht:0)}px`,role:"img","aria-label":`The segments of ${i.name} o\
ver time`});return vn(t,l,i,a),queueMicrotask(()=>l.isConnected&&xn(t,l,i,a,c)),[En(t,i),l]}),r=e.length>s.length?` ${e.
length-s.length} smaller pools are left out.`:"";return[E(`Addresses run down and time across. Grey is reserved and unus\
ed.${r}`),...n]}var Gt=18,On=2e4;function An(t,e){let s=[];return t.bytes.forEach((o,n)=>{let r=t.died[n]&&t.died[n]<=e;if(t.born[n]>e||
r)return;let i=V(t,n),a=t.flags[n],c=s.at(-1);c&&c.flags&2&&a&2&&K(c.address,i)===c.bytes?c.bytes+=o:s.push({address:i,bytes:o,
flags:a,pool:t.pool[n],used:0,blocks:[]})}),s}function Nn(t,e){let{blocks:s}=t.device,o=An(t.device.segments,e),n=o.map(
({address:c})=>ce(c)),r=o.filter(({flags:c})=>c&4),i=(c,l)=>{let m=o[S(n,ce(c))-1];return m&&K(m.address,c)<m.bytes?m:r.
find(h=>h.pool===l)??r[0]},a=[...o];for(let c of t.memory.liveBlocks(e)){let l=V(s,c),m=s.bytes[c]+s.padding[c],h=s.pool[c],
f=s.plain[c]?void 0:i(l,h);f||(f={address:l,bytes:m,flags:0,pool:h,used:0,blocks:[]},a.push(f));let d=f.flags&4?f.used:K(
f.address,l);f.blocks.push({block:c,offset:d}),f.used+=m}return a.sort((c,l)=>K(l.address,c.address))}function xe({bytes:t,
used:e,flags:s,blocks:o}){return o.length>0&&e<=t/4&&!(s&6)}function Sn(t,e){let o=N(Math.ceil(Math.sqrt(t.length)),3,22)*
e/Math.max(I(t),1),n=0;return t.map(r=>{let i=Math.max(r.bytes*o,4);i<=e&&n%e+i>e&&(n=Math.ceil(n/e)*e);let a=n;return n+=
i+3,{segment:r,start:a,length:i}})}function Mn(t,e,s){let o=e.clientWidth,n=Sn(s.slice(0,On),o),r=n[n.length-1],i=new H(
e,Math.ceil((r.start+r.length)/o)*Gt),a=(l,m,h,f,d)=>{for(let g=m;g<m+h;g=(Math.floor(g/o)+1)*o)i.box(l,g%o,Math.floor(g/
o)*Gt+f,Math.min(m+h-g,o-g%o),Gt-3-2*f,d)},{bytes:c}=t.device.blocks;for(let{segment:l,start:m,length:h}of n){a(xe(l)?"a\
lert":"muted",m,h,0),a("paper",m+1,h-2,1);for(let{block:f,offset:d}of l.blocks){let g=(h-2)/l.bytes,y=Math.min(c[f]*g,h-
2),O=Math.max(y>4?y-1:y,xe(l)?2:.3),$=f===p.block?"ink":t.memory.colorOf(f);a($,m+1+Math.min(d*g,h-2-O),O,1,lt(t.memory.
slotOf[f])?Z:1)}}Tn(t,e,n,o)}function Tn(t,e,s,o){let{bytes:n}=t.device.blocks,r=i=>{let a=Math.floor(i.offsetY/Gt)*o+i.
offsetX,c=s.find(({start:f,length:d})=>a>=f&&a<=f+d);if(!c)return{};let l=c.segment.bytes/c.length,m=(a-c.start)*l,h=f=>c.
segment.blocks.find(d=>m>=d.offset-f&&m<d.offset+n[d.block]+f);return{segment:c.segment,block:(h(0)??h(3*l))?.block}};e.
onpointerleave=i=>W(i,[]),e.onclick=i=>z({block:r(i).block??-1}),e.onpointermove=i=>{let{segment:a,block:c}=r(i);if(!a)return W(
i,[]);let l=t.device.hasAddresses&&!(a.flags&4)?` at ${Ct(a.address)}`:"";W(i,[`${x(a.bytes)} segment${l}, ${x(a.used)} \
in use ${t.process.texts[a.pool]}`,c===void 0?"a hole":`${ft(t,c)}: ${t.process.sites[t.memory.siteOf(c)]}`])}}function Ln(t,e){
let{kind:s}=t.device.events,o=i=>()=>{let a=e+i;for(;a>0&&a<s.length&&s[a-1]!==3&&s[a-1]!==4;)a+=i;t.goTo(a)},n=u("input",
{type:"range",id:"entry",min:0,max:s.length,value:e,"aria-label":"Entry"});n.addEventListener("change",()=>t.goTo(Number(
n.value)));let r=(i,a,c)=>B(a,c,{id:i,class:""});return u("div",{class:"stepper"},r("back-segment","« segment",o(-1)),r(
"back","‹ entry",()=>t.goTo(e-1)),n,r("on","entry ›",()=>t.goTo(e+1)),r("on-segment","segment »",o(1)))}function Gs(t){
let e=t.moment<0?t.memory.count:t.moment,s=Nn(t,e),o=u("div");if(t.memory.count&&o.append(...Ws(t),u("h3",{},"By address\
, at the selected moment"),Ln(t,e)),t.moment<0&&o.append(E("The timeline no longer holds the peak, so this is the end of\
 the run.")),!s.length){let m=`No memory was reserved ${t.momentLabel}.`;return o.append(E(t.memory.knowsReserved?m:"Thi\
s file does not tell what was reserved.")),o}let n=I(s),r=s.filter(xe),i=n-s.reduce((m,{used:h})=>m+h,0),a=r.length?` Re\
d outlines: ${C(r.length,"segment")}, ${x(I(r))} in all, pinned by blocks that fill a quarter or less.`:"",c=s.some(({flags:m})=>m&
4)?" Where only a pool's size is known, its blocks are drawn packed.":"",l=u("canvas",{id:"map","data-bytes":n,role:"img",
"aria-label":"Segments by address"});return o.append(E(`${C(s.length,"segment")}, ${x(n)} in all; the blank parts, ${x(Math.
max(i,0))}, are holes.${a}${c}`),l),queueMicrotask(()=>l.isConnected&&Mn(t,l,s)),o}var Bn={tensors:oe,modules:ye,sites:ks,flame:ge,segments:Gs,kernels:ws},_n=["segments","kernels"],A,Ut=-1,Ot=new Set,ve;
function $n(){let{matches:t,memory:e,moment:s}=A;if(!t||!p.search.trim())return"";let o=e.liveBlocks(s),n=o.length?e.byStack(
o.filter(t.block)):e.liveByStack(s).filter(({stack:a})=>t.stacks[a]),r=A.work.filter(a=>!A.isSpanDimmed(a)).length,i=`${x(
I(n))} live matches`;return r?`${i}, and ${C(r,"kernel")}`:i}function Rn(){let t=document.activeElement?.id;w("legend").
replaceChildren(...Bs(A)),w("matches").textContent=$n(),A.device.sketch||(w("panel").replaceChildren(Bn[It(A)](A)),w("de\
tails").replaceChildren(...Ns(A)),w("moment").textContent=A.hasBlocks?A.momentLabel:""),t&&document.getElementById(t)?.focus(
{preventScroll:!0})}function Oe(){return Nt()[p.view]?p.view:Number(document.body.dataset.view)}function Pn(){A.memory.coloring=
A.coloring,A.matches=Cs(A,p.search,p.band<A.coloring.bands.length?p.band:-1),A.memory.recolor(A.coloring,A.matches?.block??
null)}function Us(){let t=[...Ot];if(Ot=new Set,Ut!==Oe())return;t.some(s=>["scene","by","band","search"].includes(s))&&
Pn();let e=t.every(s=>s in j);e||(Be(A,Ut),ds(A,Ut)),is(A),(!e||_n.includes(It(A)))&&Rn(),document.body.dataset.ready="1"}
async function Vs(){let t=Oe(),{process:e,device:s}=Nt()[t].dataset,o=Number(e);ve?.index!==o&&(ve={index:o,process:Rs(document.
querySelectorAll(".payload")[o].textContent??"")});let n=await ve.process;t===Oe()&&(A=new Ht(n,n.devices[Number(s)]),Ut=
t,Ot.add("scene"),Us())}function Ee(t){t.has("view")&&Vs(),!Ot.size&&t.size&&requestAnimationFrame(Us);for(let e of t)Ot.
add(e)}async function In(){let{from:t,to:e,at:s,by:o}=document.body.dataset;v(location.hash.length>1?Xt():{from:Number(t),
to:Number(e),at:Number(s),by:o}),document.body.classList.add("interactive"),await Vs(),Le(Ee),cs(),bs(()=>A),_e(()=>A),addEventListener(
"hashchange",()=>v(Xt())),addEventListener("resize",()=>Ee(new Set(["size"]))),matchMedia("(prefers-color-scheme: dark)").
addEventListener("change",()=>Ee(new Set(["theme"])))}In();
