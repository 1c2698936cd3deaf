// Written by `make generate`. Do not edit.
function u(t,e={},...s){let o=document.createElement(t);for(let[n,r]of Object.entries(e))o.setAttribute(n,String(r));return o.
append(...s),o}function N(t,e,s={}){let o=u("button",{type:"button",class:"link",title:t,...s},t);return o.addEventListener(
"click",e),o}function y(t){return document.getElementById(t)}function v(t){return u("p",{class:"note"},t)}function Ht(t){
return u("i",{class:"swatch",style:`background:${t}`})}function P(t){return Object.keys(t).filter(e=>t[e]).join(" ")}var Et={view:-1,axis:"time",from:-1,to:-1,low:-1,high:-1,at:-1,time:-1,block:-1,span:-1,since:-1,site:-1,tab:"sites",search:"",
theme:""},C={from:-1,to:-1,low:-1,high:-1},L={at:-1,time:-1,block:-1,span:-1,since:-1,site:-1},d={...Et},Xt=[],Yt=0;function Vt(){
if(location.protocol==="about:")return;let t=Object.entries(d).filter(([e,s])=>s!==Et[e]);history.replaceState(null,"",`\
#${new URLSearchParams(t.map(([e,s])=>[e,String(s)]))}`)}function k(t){let e=Object.keys(t),s=new Set(e.filter(o=>t[o]!==
d[o]));Object.assign(d,t),clearTimeout(Yt),[...s].some(o=>o in C)?Yt=setTimeout(Vt,200):s.size&&Vt();for(let o of Xt)o(s)}
function K(t){k({block:-1,span:-1,site:-1,since:-1,...t})}function Kt(t){Xt.push(t)}function vt(){let t=new URLSearchParams(
location.hash.slice(1)),e=Object.entries(Et).map(([s,o])=>{let n=t.get(s);return n===null||typeof o=="string"?[s,n??o]:Number.
isFinite(Number(n))?[s,s==="from"||s==="to"?Number(n):Math.round(Number(n))]:[s,o]});return Object.fromEntries(e)}function A(t,e,s){return Math.max(e,Math.min(t,s))}function $(t,e){let s=0,o=t.length;for(;s<o;){let n=s+o>>>1;t[n]<=e?s=
n+1:o=n}return s}var b=104,J=12,j=.16,F=class{constructor(e,s){let o=e;s!==void 0&&(o.style.height=`${s}px`),this.width=o.clientWidth,this.
height=o.clientHeight,o.width=Math.round(this.width*devicePixelRatio),o.height=Math.round(this.height*devicePixelRatio),
this.pen=o.getContext("2d"),this.pen.scale(devicePixelRatio,devicePixelRatio),this.pen.font="11px system-ui, sans-serif",
this.style=getComputedStyle(document.body)}color(e){return e.startsWith("#")?e:this.style.getPropertyValue(`--${e}`).trim()}box(e,s,o,n,r,i=1){
this.pen.globalAlpha=i,this.pen.fillStyle=this.color(e),this.pen.fillRect(s,o,n,r),this.pen.globalAlpha=1}text(e,s,o,n,r="\
left",i=400){this.pen.fillStyle=this.color(e),this.pen.textAlign=r,this.pen.fillText(this.shorten(s,i),o,n)}shorten(e,s){
let o=e.slice(0,Math.floor(s/4)),n=this.pen.measureText(o).width;for(;n>s&&o.length>1;){let r=Math.floor(o.length*s/n);o=
`${o.slice(0,A(r-1,0,o.length-2))}…`,n=this.pen.measureText(o).width}return o}};function W(t,e){let s=y("tooltip");s.hidden=
!e.length,s.replaceChildren(...e.map(r=>u("div",{},r.slice(0,300))));let o=t.clientY+18,n=t.clientY-8-s.offsetHeight;s.style.
left=`${A(t.clientX+14,0,innerWidth-s.offsetWidth-20)}px`,s.style.top=`${o+s.offsetHeight>innerHeight?n:o}px`}var ct="#1c2128",jt="#9fb3c8",zt="#d5dfeb",qt="#a9865b",Zt="#a5cfc4";var G=17,De=2e4,Pe={box:zt,text:ct},Ce={5:{box:"kernel",text:"#ffffff"},6:{box:qt,text:ct},7:{box:Zt,text:ct}};function Nt(t,e){
let{startNs:s,lengthNs:o}=t.scene.process.spans;return[Math.max(t.xOf(t.scene.positionAt(s[e])),b),Math.min(t.xOf(t.scene.
positionAt(s[e]+o[e])),b+t.width)]}function Qt(t,e,s,o){let{scene:n}=e,[r,i]=Nt(e,s),a=i-r>4?i-r-1:Math.max(i-r,1);if(i<
b)return;let c=Ce[n.process.spans.kind[s]]??Pe,l=n.isSpanDimmed(s);t.box(c.box,r,o,a,G-2,l?j:1),s===d.span&&t.box("alert",
r,o+G-4,Math.max(a,3),3),a>30&&!l&&t.text(c.text,n.spanName(s),r+3,o+11,"left",a-6)}function Jt(t,e,s){let{scene:o}=e;o.
rows.forEach(({label:n,spans:r,starts:i},a)=>{let c=s+a*G;t.box("panel",b,c,e.width,G-2),t.text("muted",n,b-8,c+11,"righ\
t",b-10);let l=Math.max($(i,o.timeAt(e.from))-1,0),f=$(i,o.timeAt(e.to));for(let m=l;m<f;){Qt(t,e,r[m],c);let p=o.timeAt(
e.positionAt(Math.floor(Nt(e,r[m])[0])+1));m=Math.max(m+1,$(i,p)-1)}if(!o.matches)return;let h=Math.ceil((f-l)/De);for(let m=l;m<
f;m+=h)o.isSpanDimmed(r[m])||Qt(t,e,r[m],c)})}function At(t,e,s){let o=t.scene.rows[Math.floor(s/G)];if(!o)return-1;let n=$(
o.starts,t.scene.timeAt(t.positionAt(e))),r=i=>{let[a,c]=Nt(t,i);return e>=a-2&&e<=c+2};return o.spans.slice(Math.max(n-
1,0),n+1).find(r)??-1}function te(t){return!t.countsEvents&&t.device.outline.length&&(t.process.isWrapped||t.device.peakEvents<0)?[0,Math.max(
t.process.endNs,t.device.toNs)]:t.extent}function ee(t,e){let[s,o]=te(t);return s+(e-b)/(y("overview").clientWidth-b-J)*
(o-s)}function Fe(t,e,s){let{memory:o,device:n,process:r}=t;return t.countsEvents||e>=r.historyStartNs||!n.outline.length?
o.levels[o.fullest(t.momentAt(e),t.momentAt(s))]:Math.max(0,...n.outline.subarray(Math.floor(e/n.outlineNs),Math.floor(s/
n.outlineNs)+1))}function se(t){let e=new F(y("overview")),{height:s}=e,o=Math.floor(e.width)-b-J,[n,r]=te(t),i=m=>b+(m-
n)/(r-n)*o,a=Array.from({length:Math.max(o,0)},(m,p)=>Fe(t,n+p*(r-n)/o,n+(p+1)*(r-n)/o)),c=Math.max(1,...a),l=i(t.extent[0]);
e.box("panel",b,0,o,s),e.text("muted","whole run",b-8,s/2+4,"right"),e.pen.fillStyle=jt,a.forEach((m,p)=>{e.pen.globalAlpha=
b+p+1>=l?1:.5,e.pen.fillRect(b+p,s,1,-m/c*(s-3))}),l>b+1&&(e.box("marked",Math.min(l,b+o-3),s-3,Math.max(b+o-l,3),3),e.text(
"ink","The timeline holds the part underlined; before it, only this outline was kept.",b+o/2,12,"center",o),e.box("ink",
Math.floor(i(t.device.peakNs)),0,1,s));let[f,h]=t.window.map(i);e.box("accent",f,0,Math.max(h-f,2),s,.14);for(let m of[f,
h-1])e.box("accent",m,0,1,s)}var st=20,R=64,Ot=R*R;function q(t,e){return 2*t+(e?1:0)}function Lt(t){return Math.floor(t/2)}function ft(t){return t%2===
1}function Mt(t){return t===0||t===1}var lt=class{constructor(e,s){this.process=e,this.device=s,this.count=s.events.kind.
length,this.levels=new Float64Array(this.count+1),this.levels[0]=s.startBytes;for(let o=0;o<this.count;o++)this.levels[o+
1]=this.levels[o]+this.change(o);this.knowsReserved=!s.peakBytes||s.startReservedBytes>0||s.events.reservedBytes.some(o=>o>
0),this.fine=this.summarize(R),this.coarse=this.summarize(Ot),this.slotOf=new Uint8Array(s.blocks.bytes.length),this.checkpoints=
new Float64Array((Math.floor(this.count/R)+1)*st),this.dimAllBut(null)}change(e){let s=this.device.events.kind[e];if(!Mt(
s))return 0;let o=this.device.blocks.bytes[this.device.events.subject[e]];return s===0?o:-o}summarize(e){let s=new Uint32Array(
Math.floor(this.count/e)+1);for(let o=0;o<=this.count;o++){let n=Math.floor(o/e);(o%e===0||this.levels[o]>this.levels[s[n]])&&
(s[n]=o)}return s}siteOf(e){return this.process.stacks.site[this.device.blocks.stack[e]]}colorOf(e){return this.device.bands[this.
device.bandOfSite[e]]?.color??"transparent"}dimAllBut(e){let{blocks:s,events:o,bandOfSite:n}=this.device,r=new Float64Array(
st);for(let i=0;i<this.slotOf.length;i++)this.slotOf[i]=q(n[this.siteOf(i)],e!==null&&!e(i)),s.born[i]||(r[this.slotOf[i]]+=
s.bytes[i]);for(let i=0;i<=this.count;i++)i%R===0&&this.checkpoints.set(r,i/R*st),i<this.count&&Mt(o.kind[i])&&(r[this.slotOf[o.
subject[i]]]+=this.levels[i+1]-this.levels[i])}slotsAt(e){let{kind:s,subject:o}=this.device.events,n=Math.floor(e/R),r=this.
checkpoints.slice(n*st,(n+1)*st);for(let i=n*R;i<e;i++)Mt(s[i])&&(r[this.slotOf[o[i]]]+=this.levels[i+1]-this.levels[i]);
return r}fullest(e,s){let o=e;for(let n=e;n<=s;){let r=c=>n%c===0&&n+c-1<=s,i=1,a=n;r(Ot)?(i=Ot,a=this.coarse[n/i]):r(R)&&
(i=R,a=this.fine[n/i]),this.levels[a]>this.levels[o]&&(o=a),n+=i}return o}reservedAt(e){return e?this.device.events.reservedBytes[e-
1]:this.device.startReservedBytes}momentAt(e){return $(this.device.events.timeNs,e)}timeOf(e){return e?this.device.events.
timeNs[e-1]:this.process.historyStartNs}isLive(e,s){let{born:o,died:n}=this.device.blocks;return o[e]<=s&&(!n[e]||n[e]>s)}blocksWhere(e){
let s=[];for(let o=0;o<this.slotOf.length;o++)e(o)&&s.push(o);return s}byStack(e){let s=new Map;for(let o of e){let n=this.
device.blocks.stack[o],r=s.get(n)??{stack:n,bytes:0,blocks:0};r.bytes+=this.device.blocks.bytes[o],r.blocks++,s.set(n,r)}
return[...s.values()]}liveByStack(e){if(e>=0)return this.byStack(this.blocksWhere(r=>this.isLive(r,e)));let{stack:s,bytes:o,
blocks:n}=this.device.atPeak;return Array.from(s,(r,i)=>({stack:r,bytes:o[i],blocks:n[i]}))}bySite(e){let s=new Map;for(let o of[
...e].sort((n,r)=>r.bytes-n.bytes)){let n=this.process.stacks.site[o.stack],r=s.get(n)??{site:n,stack:o.stack,bytes:0,blocks:0};
r.bytes+=o.bytes,r.blocks+=o.blocks,s.set(n,r)}return[...s.values()].sort((o,n)=>n.bytes-o.bytes)}};function O(t){return t.
reduce((e,s)=>e+s.bytes,0)}var ht=["B","KiB","MiB","GiB","TiB","PiB","EiB"],Ge={fromNs:0,unitNs:1,decimals:0,name:"ns"},Ue=[{fromNs:72e11,unitNs:36e11,
decimals:2,name:"h"},{fromNs:6e11,unitNs:6e10,decimals:1,name:"min"},{fromNs:1e9,unitNs:1e9,decimals:3,name:"s"},{fromNs:1e6,
unitNs:1e6,decimals:2,name:"ms"},{fromNs:1e3,unitNs:1e3,decimals:1,name:"µs"}];function ot(t,e){if(!(Math.abs(t*2**(e+1))%
2===1))return t.toFixed(e);let o=10**e;return(2*Math.round(t*o/2)/o).toFixed(e)}function He(t){return t<9.995?2:t<99.95?
1:0}function w(t){if(t<0)return`−${w(-t)}`;if(t<1024)return`${t} B`;let e=t/1024,s=1;for(;e>=1023.5&&s+1<ht.length;s++)
e/=1024;return`${ot(e,He(e))} ${ht[s]}`}function M(t){let{unitNs:e,decimals:s,name:o}=Ue.find(({fromNs:n})=>Math.abs(t)>=
n)??Ge;return`${ot(t/e,s)} ${o}`}function S(t){return t.toLocaleString("en-US")}function T(t,e){return`${S(t)} ${e}${t===
1?"":"s"}`}function dt(t,e){let s=e?100*t/e:0;return s>99&&t<e?"99%":t&&s<=.5?"<1%":`${ot(s,0)}%`}function oe(t){let e=/^ *(?<whole>\d*)(?:\.(?<fraction>\d*))? *(?:(?<prefix>[kmgtp])(?<rest>i?b?)|b)?$/.
exec(t.toLowerCase()),{whole:s="",fraction:o="",prefix:n="",rest:r=""}=e?.groups??{};if(!s&&!o)return null;let i=r==="b"?
1000n:1024n,a=n?"kmgtp".indexOf(n)+1:0,c=BigInt(s+o)*i**BigInt(a)/10n**BigInt(o.length);return c<2n**63n-1n?Number(c):null}function Ye(t){let e=10**Math.floor(Math.log10(t));return e*([1,2,5].find(s=>t<=s*e)??10)}function U(t,e,s){let o=Ye(Math.
max(s,1)/e);return{step:o,spacing:o*e,unit:t}}function ne(t,e){let s=Math.floor(Math.log2(Math.max(e/2,1))/10);return U(
ht[s],1024**s,t)}function re(t,e){return e>=72e11&&t>=36e10?U("h",36e11,t):e>=6e11&&t>=6e9?U("min",6e10,t):e>=1e9?U("s",
1e9,t):e>=1e6?U("ms",1e6,t):U("µs",1e3,t)}function ie(t){return U("",1,t)}function ae({step:t,unit:e},s){return s?`${Number(
(s*t).toPrecision(9))} ${e}`:"0"}function ce({step:t,unit:e},s){let o=Math.max(0,Math.ceil(-Math.log10(t)-1e-9));return`${ot(
s*t,o)} ${e}`}var I=20,Ve=6e3,Xe=3,ut=class{constructor(e,s,o){this.scene=e,this.width=Math.max(Math.floor(s)-b-J,1),this.height=o;let[
n,r]=e.window;this.from=n,this.to=r,this.steps=[];let{memory:i}=e;this.first=e.momentAt(this.from),this.last=this.first;
let a=1;for(let l=0;l<this.width;l++){let f=e.momentAt(this.positionAt(b+l+1)),h=i.fullest(this.last,f);this.last=f,this.
steps.at(-1)?.moment!==h&&(this.steps.push({x:b+l,moment:h,slots:i.slotsAt(h)}),a=Math.max(a,i.levels[h],i.reservedAt(h)))}
this.fullBytes=a*1.04;let c=d.low>=0&&d.high>d.low;this.lowBytes=c?d.low:0,this.spanBytes=c?d.high-d.low:this.fullBytes,
this.showsBlocks=this.last-this.first<=Ve,this.leastBlockBytes=Xe*this.spanBytes/(o-I),this.slotOrder=e.device.order.flatMap(
l=>[q(l,!1),q(l,!0)])}positionAt(e){return this.from+(e-b)/this.width*(this.to-this.from)}xOf(e){return b+(e-this.from)/
(this.to-this.from)*this.width}yOf(e){return this.height-(e-this.lowBytes)/this.spanBytes*(this.height-I)}bytesAt(e){return this.
lowBytes+(this.height-e)/(this.height-I)*this.spanBytes}stepAt(e){return this.steps.filter(s=>s.x<=e).at(-1)??this.steps[0]}endOf(e){
return this.steps[e+1]?.x??b+this.width}blockAt(e,s,o){let{memory:n,device:r}=this.scene,i=r.blocks.bytes,a=n.blocksWhere(
h=>n.slotOf[h]===e&&n.isLive(h,s)),c=a.filter(h=>i[h]>=this.leastBlockBytes),l=a.filter(h=>i[h]<this.leastBlockBytes),f=0;
for(let h of c.concat(l))if(f+=i[h],f>o)return h;return-1}hit(e,s){let{moment:o,slots:n}=this.stepAt(e),r=this.bytesAt(s);
for(let i of this.slotOrder){if(r<n[i]){let a=Lt(i),c=n[q(a,!1)]+n[q(a,!0)];return{moment:o,band:a,bandBytes:c,block:this.
showsBlocks?this.blockAt(i,o,r):-1}}r-=n[i]}return{moment:o,band:-1,bandBytes:0,block:-1}}drawGrid(e){let s=this.lowBytes+
this.spanBytes,o=ne(this.spanBytes/6,s);for(let n=Math.ceil(this.lowBytes/o.spacing);n*o.spacing<=s;n++){let r=Math.round(
this.yOf(n*o.spacing));e.box("grid",b,r-1,this.width,1),e.text("muted",ae(o,n),b-8,r+(n?3:0),"right")}}drawBands(e){let{
pen:s}=e,o=new Float64Array(this.steps.length);for(let n of this.slotOrder)s.fillStyle=this.scene.device.bands[Lt(n)].color,
s.globalAlpha=ft(n)?j:1,this.steps.forEach(({x:r,slots:i},a)=>{let c=Math.round(this.yOf(o[a]));o[a]+=i[n];let l=Math.round(
this.yOf(o[a]));l<c&&s.fillRect(r,l,this.endOf(a)-r,c-l)});s.globalAlpha=1,s.beginPath(),this.steps.forEach(({x:n,moment:r},i)=>{
let a=Math.round(this.yOf(this.scene.memory.reservedAt(r)))-.5;s.lineTo(n,a),s.lineTo(this.endOf(i),a)}),s.strokeStyle=e.
color("ink"),s.stroke()}drawBlocks(e){let{memory:s,device:o}=this.scene,{bytes:n,born:r,died:i}=o.blocks,a=s.blocksWhere(
h=>n[h]>=this.leastBlockBytes&&r[h]<=this.last&&(!i[h]||i[h]>this.first)),c=this.steps.map(({slots:h})=>this.bottomsOf(h)),
[l,f]=[e.color("paper"),e.color("ink")];e.pen.globalAlpha=.55;for(let h of a){let m=h===d.block,p=m?n[h]/this.spanBytes*
(this.height-I):1;e.pen.fillStyle=m?f:l;for(let{x,y:E,end:B}of this.stackBlock(h,c))E>=0&&e.pen.fillRect(x,E,B-x,p)}e.pen.
globalAlpha=1}bottomsOf(e){let s=new Float64Array(e.length),o=0;for(let n of this.slotOrder)s[n]=o,o+=e[n];return s}stackBlock(e,s){
let{bytes:o,born:n,died:r}=this.scene.device.blocks,i=this.scene.memory.slotOf[e],a=[];for(let c=0;c<this.steps.length;c++){
let{x:l,moment:f}=this.steps[c];if(r[e]&&f>=r[e])break;if(f<n[e])continue;s[c][i]+=o[e];let h=Math.round(this.yOf(s[c][i])),
m=a[a.length-1];m?.y===h?m.end=this.endOf(c):a.push({x:l,y:h,end:this.endOf(c)})}return a}drawMark(e,s,o,n,r=!1){let i=Math.
floor(this.xOf(s));if(i<b-1||i>b+this.width)return!1;let a=r?i>b+120:i>b+this.width-120;return e.box(o,i,3,1,this.height-
3),e.text(o,n,i+(a?-5:6),o==="alert"?26:12,a?"right":"left"),!0}draw(e){let{scene:s}=this,{device:o,process:n}=s;this.drawGrid(
e),e.pen.save(),e.pen.beginPath(),e.pen.rect(b,I,this.width,this.height-I),e.pen.clip(),this.drawBands(e),this.showsBlocks&&
this.drawBlocks(e),e.pen.restore(),n.pauses.startNs.forEach((i,a)=>{let[c,l]=[i,n.pauses.endNs[a]].map(f=>A(this.xOf(s.positionAt(
f)),b,b+this.width));e.box("paper",c,I,l-c,this.height-I,.7),l-c>90&&e.text("muted","not recording",(c+l)/2,I+14,"center")}),
o.hasHistory&&o.peakEvents>=0&&this.drawMark(e,s.positionOf(o.peakEvents),"ink",`peak ${w(o.peakBytes)}`);let r="out of \
memory";for(let i of o.failures.timeNs)i<n.historyStartNs||this.drawMark(e,s.positionAt(i),"alert",r,!0)&&(r="")}};var me=22,pt=4,Ke=130,g;function je(t,e,s){let{countsEvents:o}=e.scene,n=(e.to-e.from)/(e.width/Ke),r=o?ie(n):re(n,e.to);
t.box("muted",b,s,e.width,1),o&&t.text("muted","entry",b-24,s+16,"right");for(let i=Math.ceil(e.from/r.spacing);i*r.spacing<=
e.to;i++){let a=Math.round(e.xOf(i*r.spacing));t.box("muted",a,s,1,5);let c=o?S(i*r.spacing):ce(r,i);t.text("muted",c,a,
s+16,a>b+e.width-30?"right":"center")}}function ze(t,e,s){let{scene:o}=e;if(d.at<0)return;let n=a=>A(e.xOf(a),b-2,b+e.width+
2),r=n(d.time>=0&&!o.countsEvents?d.time:o.positionOf(o.moment)),i=d.since>=0?n(o.positionOf(Math.min(d.since,o.memory.count))):
r;t.box("accent",i,0,r-i,s,.18),r>=b&&r<=b+e.width&&t.box("accent",r-1,0,2,s)}function fe(t){let s=t.device.bands.length||
t.memory.reservedAt(0)?A(innerHeight-500,190,380):0,o=t.rows.length?t.rows.length*G+pt:0,n=t.device.hasHistory||t.rows.length>
0,r=new F(y("timeline"),s+o+(n?me:2));g=new ut(t,r.width,s),s&&g.draw(r),Jt(r,g,s+pt),n&&je(r,g,s+o),ze(r,g,s+o),y("time\
line").dataset.blocks=String(g.showsBlocks),y("overview").hidden=!t.memory.count,t.memory.count&&se(t)}function Z(t,e=.5){
let[s,o]=g.scene.window,n=s+e*(o-s);g.scene.show(n-(n-s)*t,n+(o-n)*t)}function bt(t,e=g.scene.memory.levels[g.stepAt(b+g.
width/2).moment]){let s=Math.round(Math.max(g.spanBytes*t,1024)),o=Math.round(Math.max(0,e-(e-g.lowBytes)*s/g.spanBytes));
k(s<g.fullBytes?{low:o,high:o+s}:{low:-1,high:-1})}function nt(t){let[e,s]=g.scene.window;g.scene.show(e+(s-e)*t,s+(s-e)*
t)}function qe(t){let{scene:e}=g;if(t.offsetX<b)return[];if(t.offsetY>g.height){let c=At(g,t.offsetX,t.offsetY-g.height-
pt);return c<0?[]:[e.spanName(c),M(e.process.spans.lengthNs[c])]}let{moment:s,band:o,bandBytes:n,block:r}=g.hit(t.offsetX,
t.offsetY),i=e.memory.knowsReserved?`, ${w(e.memory.reservedAt(s))} reserved`:"",a=[`${w(e.memory.levels[s])} live${i}`];
return o>=0&&a.push(`${w(n)}: ${e.device.bands[o].label}`),r>=0&&a.push(`this block: ${w(e.device.blocks.bytes[r])}`),a}
function Ze(t){let{scene:e}=g,s=t.offsetY>g.height?At(g,t.offsetX,t.offsetY-g.height-pt):-1;if(s>=0)e.selectSpan(s);else if(t.
offsetX>=b){let{moment:o,block:n}=g.hit(t.offsetX,Math.min(t.offsetY,g.height-1)),r=Math.round(e.timeAt(g.positionAt(t.offsetX))),
i=e.memory.momentAt(r)===o&&e.device.hasTime?r:-1;k({...L,at:o,time:i,block:t.offsetY<=g.height?n:-1})}}function le(t,e,s){
t.addEventListener("pointerdown",o=>{let n=e(o),r=new AbortController,i=!1;t.setPointerCapture(o.pointerId),t.addEventListener(
"pointermove",a=>{i||=Math.abs(a.clientX-o.clientX)>3,i&&n(a)},r),t.addEventListener("pointerup",a=>{i||s(a)},r),t.addEventListener(
"lostpointercapture",()=>r.abort(),r)})}function Qe(t){let e=g,{scene:s}=e,o=e.positionAt(t.offsetX),n=t.shiftKey||t.offsetY>
y("timeline").clientHeight-me||d.from<0;return r=>{let i=e.positionAt(t.offsetX+r.clientX-t.clientX),[a,c]=[Math.min(o,i),
Math.max(o,i)].map(l=>s.momentAt(l));n?k({...L,since:a,at:c}):s.show(e.from+o-i,e.to+o-i)}}function Je(t){if(d.from<0&&t.
deltaY>=0&&!t.ctrlKey&&!t.shiftKey)return;t.preventDefault();let e=t.deltaMode===WheelEvent.DOM_DELTA_PIXEL?.003:.06;t.shiftKey?
bt(Math.exp((t.deltaY||t.deltaX)*e),g.bytesAt(t.offsetY)):Math.abs(t.deltaX)>Math.abs(t.deltaY)?nt(t.deltaX/g.width):Z(Math.
exp(t.deltaY*e),(t.offsetX-b)/g.width)}function he(){let t=y("timeline");le(t,Qe,Ze),t.addEventListener("pointermove",s=>W(
s,s.buttons?[]:qe(s))),t.addEventListener("pointerleave",s=>W(s,[])),t.addEventListener("dblclick",()=>k(C)),t.addEventListener(
"wheel",Je,{passive:!1});let e=s=>ee(g.scene,s.offsetX);le(y("overview"),s=>{let o=e(s);return n=>g.scene.show(Math.min(
o,e(n)),Math.max(o,e(n)))},s=>nt((e(s)-(g.from+g.to)/2)/(g.to-g.from)))}var rt=["sites","flame","segments","kernels"];function be(){let t=d.theme?d.theme==="dark":matchMedia("(prefers-color-sc\
heme: dark)").matches;k({theme:t?"light":"dark"})}function ge(t){let e=t.window.map(o=>t.timeAt(o)),s=d.from>=0;k({axis:d.
axis==="events"?"time":"events",from:-1,to:-1}),s&&t.show(t.positionAt(e[0]),t.positionAt(e[1]))}function de(t,e){t.goTo(
Math.max(t.moment,0)+e)}function ue(t,e){let{startNs:s}=t.process.spans,o=d.span>=0?t.work.indexOf(d.span)+e:t.work.findIndex(
n=>s[n]>=t.timeNs);t.work[o]!==void 0&&t.selectSpan(t.work[o])}function ts(t){let[e,s]=t.window;k({...L,since:t.momentAt(
e),at:t.momentAt(s)})}function es(t){t.device.peakEvents<0?k(L):t.goTo(t.device.peakEvents)}var pe={w:()=>Z(1/1.5),"+":()=>Z(
1/1.5),s:()=>Z(1.5),"-":()=>Z(1.5),a:()=>nt(-.2),d:()=>nt(.2),r:()=>bt(1/2),f:()=>bt(2),0:()=>k(C),ArrowLeft:t=>de(t,-1),
ArrowRight:t=>de(t,1),j:t=>ue(t,-1),k:t=>ue(t,1),v:ts,p:es,e:ge,t:be,"/":()=>y("search").focus(),"?":()=>y("help").toggleAttribute(
"open"),Escape:()=>k({...L,search:""}),...Object.fromEntries(rt.map((t,e)=>[e+1,()=>k({tab:t})]))};function ye(t){let e=s=>y(
s).value;y("view").addEventListener("change",()=>k({...L,...C,view:Number(e("view"))})),y("search").addEventListener("in\
put",()=>k({search:e("search")})),y("axis").addEventListener("change",()=>ge(t())),y("theme").addEventListener("click",be);
for(let s of rt)y(`tab-${s}`).addEventListener("click",()=>k({tab:s}));for(let s of document.querySelectorAll("[data-sit\
e]"))s.addEventListener("click",()=>k({...L,site:Number(s.getAttribute("data-site"))}));addEventListener("keydown",s=>{let o=s.
target instanceof HTMLInputElement||s.target instanceof HTMLSelectElement;s.ctrlKey||s.metaKey||s.altKey||!pe[s.key]||o&&
s.key!=="Escape"||(s.preventDefault(),o&&y("timeline").focus({preventScroll:!0}),pe[s.key](t()))})}function H(t,e){return{high:t.high[e],low:t.low[e]}}function we(t){return{high:Number(BigInt(t)>>32n),low:Number(BigInt(
t)&0xffffffffn)}}function gt({high:t,low:e}){return`0x${(BigInt(t)<<32n|BigInt(e)).toString(16)}`}function Y(t,e){return(e.
high-t.high)*2**32+(e.low-t.low)}function Tt({high:t,low:e}){return t*2**32+e}function ke({high:t}){return t>=2**31}function _t(t){return t===5||t===6||t===7}function rs(t,e){let{lane:s,row:o,startNs:n}=t.spans,r=new Map;for(let i of e.
lanes)r.set(i,Array.from({length:t.lanes[i].rows},()=>[]));for(let i=0;i<s.length;i++)o[i]!==15&&r.get(s[i])?.[o[i]]?.push(
i);return[...r].flatMap(([i,a])=>a.map((c,l)=>({label:l===0?t.lanes[i].label:"",spans:c,starts:Float64Array.from(c,f=>n[f])})))}
var yt=class{constructor(e,s){this.process=e,this.device=s,this.memory=new lt(e,s),this.matches=null,this.rows=rs(e,s),this.
work=this.rows.flatMap(({spans:o})=>o.filter(n=>_t(e.spans.kind[n]))).sort((o,n)=>o-n)}get countsEvents(){return this.memory.
count>0&&(d.axis==="events"||!this.device.hasTime)}get extent(){let e=Math.ceil(this.memory.count/100);return this.countsEvents?
[0,this.memory.count+e]:[this.device.fromNs,this.device.toNs]}get window(){return d.from>=0&&d.to>d.from?[d.from,d.to]:this.
extent}show(e,s){let[o,n]=this.extent,r=Math.min(Math.max(s-e,this.countsEvents?8:100),n-o),i=A((e+s-r)/2,o,n-r);k(r<n-o?
{from:i,to:i+r}:{from:-1,to:-1})}momentAt(e){return this.countsEvents?A(Math.floor(e),0,this.memory.count):this.memory.momentAt(
e)}positionOf(e){return this.countsEvents?e:Math.max(this.memory.timeOf(e),this.device.fromNs)}timeAt(e){if(!this.countsEvents)
return e;let s=this.momentAt(e),[o,n]=this.timesAround(s);return o+(n-o)*Math.min(e-s,1)}positionAt(e){if(!this.countsEvents)
return e;let s=this.memory.momentAt(e),[o,n]=this.timesAround(s);return n<=o?s:s+A((e-o)/(n-o),0,1)}timesAround(e){return[
this.memory.timeOf(e),e<this.memory.count?this.memory.timeOf(e+1):this.process.endNs]}get moment(){return d.at>=0?Math.min(
d.at,this.memory.count):this.device.peakEvents}get timeNs(){return d.time>=0?d.time:this.moment<0?this.device.peakNs:this.
memory.timeOf(this.moment)}describe(e,s=this.memory.timeOf(e)){return this.device.hasTime?M(s):`entry ${S(s)}`}get momentLabel(){
if(!this.device.hasHistory)return"when the snapshot was taken";let e=this.describe(this.moment,this.timeNs);return this.
moment===this.device.peakEvents?`at the peak, ${e}`:`at ${e}`}goTo(e,s={}){let o=A(e,0,this.memory.count);k({...L,at:o,...s});
let[n,r]=this.window,i=d.time>=0?this.positionAt(d.time):this.positionOf(o);(i<n||i>r)&&this.show(i-(r-n)/2,i+(r-n)/2)}selectSpan(e){
let s=this.process.spans.startNs[e];this.goTo(this.memory.momentAt(s),{time:s,span:e})}spanName(e){return this.process.texts[this.
process.spans.name[e]]}isSpanDimmed(e){return this.matches!==null&&!this.matches.texts[this.process.spans.name[e]]}launchOf(e){
let s=this.process.spans.callDistance[e];return s?e-s:-1}workDuring(e,s){let{startNs:o,lengthNs:n}=this.process.spans;return this.
work.filter(r=>o[r]<=s&&o[r]+n[r]>=e)}framesOf(e){let{first:s,frames:o}=this.process.stacks;return Array.from(o.subarray(
s[e],s[e+1]))}isFolded(e){return this.process.frames.display[e]===0}isNote(e){return this.process.frames.display[e]===2}frameLabel(e){
return this.process.texts[this.process.frames.label[e]]}};var Bt=200,xe=new Map;function Ee(t,e){return typeof t=="string"?t.localeCompare(String(e)):Number(e)-t}function it(t,e,s,o){
let[n,r]=xe.get(t)??[0,!1],i=s[n].value,a=[...e].sort((m,p)=>r?Ee(i(p),i(m)):Ee(i(m),i(p))),c=r?"ascending":"descending",
l=s.map(({title:m},p)=>u("th",{"aria-sort":p===n?c:"none"},N(m,()=>{xe.set(t,[p,p===n&&!r]);let E=it(t,e,s,o);h.replaceWith(
E),E.querySelectorAll("th button").forEach((B,X)=>{X===p&&B.focus()})}))),f=a.slice(0,Bt).map(m=>u("tr",{class:o(m)},...s.
map(({value:p,show:x})=>u("td",{"data-value":p(m)},x(m))))),h=u("div",{},u("table",{id:t},u("thead",{},u("tr",{},...l)),
u("tbody",{},...f)));return e.length>Bt&&h.append(v(`The first ${Bt} of ${S(e.length)}.`)),h}function wt(t,e){return u("span",{class:"named"},Ht(t.memory.colorOf(e)),N(t.process.sites[e],()=>K({site:e})))}function ve(t){
let e=t.memory.liveByStack(t.moment),s=t.memory.bySite(e),o=O(s);if(!s.length)return v(t.device.bands.length?`Nothing wa\
s live ${t.momentLabel}.`:"This file has no blocks to list.");let n=new Set(e.filter(({stack:r})=>t.matches?.stacks[r]).
map(({stack:r})=>t.process.stacks.site[r]));return it("sites",s,[{title:"Live",value:r=>r.bytes,show:r=>w(r.bytes)},{title:"\
Share",value:r=>r.bytes,show:r=>dt(r.bytes,o)},{title:"Blocks",value:r=>r.blocks,show:r=>S(r.blocks)},{title:"Site",value:r=>t.
process.sites[r.site],show:r=>wt(t,r.site)}],r=>P({dimmed:t.matches&&!n.has(r.site),selected:r.site===d.site}))}var Pt=6,Ne={0:"allocated",1:"freed",2:"free requested for"},cs={3:"a segment taken",4:"a segment given back",5:"out of \
memory"},ls={5:"Kernel",6:"Copy",7:"Fill"};function D(t){return u("h3",{},t)}function ms(t,e,s){let o=u("dd",{"data-fact":t},
e);return s!==void 0&&(o.dataset.bytes=String(s)),[u("dt",{},t),o]}function Q(t){let e=t.filter(([,s])=>s);return u("dl",
{},...e.flatMap(([s,o,n])=>ms(s,o,n)))}function _(t,e,s=""){return[t,w(e)+s,e]}function Ct(t,e,s){if(!e)return v(s);let o=t.
map(([n,r])=>u("li",{},u("span",{class:"figure"},n),r));return e>t.length&&o.push(u("li",{class:"note"},`and ${S(e-t.length)}\
 more`)),u("ul",{},...o)}function Rt(t,e,s){return Ct(e.slice(0,Pt).map(({site:o,bytes:n})=>[w(n),wt(t,o)]),e.length,s)}
function Ae(t,e,s){let o=r=>[M(t.process.spans.lengthNs[r]),N(t.spanName(r),()=>t.selectSpan(r))],n=e.slice(0,Pt).map(o);
return Ct(n,e.length,t.work.length?s:"This file has no GPU activity.")}function Oe(t,e,s=t.process.sites[t.memory.siteOf(
e)]){return N(s,()=>K({block:e}))}function kt(t,e,s=!1){let{texts:o,frames:n}=t.process,r=t.framesOf(e);if(!r.length)return v(
"No stack was recorded.");if(t.isNote(r[0]))return v(`No stack: ${t.frameLabel(r[0]).replace("no stack: ","")}.`);let i=r.
filter(l=>s||!t.isFolded(l)),a=i.map(l=>{let f=`${o[n.name[l]]}
${o[n.file[l]]}`;return u("li",{class:P({note:t.isFolded(l)}),title:f},t.frameLabel(l))}),c=u("ol",{class:"stack"},...a);
if(i.length<r.length){let l=()=>c.replaceWith(kt(t,e,!0));c.append(u("li",{},N(`Show ${T(r.length-i.length,"folded frame")}`,
l)))}return c}function $t(t){let{memory:e,moment:s}=t;if(s<0)return[_("Live",t.device.peakBytes)];if(!t.device.bands.length)
return[];let o=_("Live",e.levels[s]);return e.knowsReserved?[o,_("Reserved",e.reservedAt(s))]:[o]}function fs(t){let{events:e,
blocks:s}=t.device,o=e.kind[t.moment-1];if(!(o in Ne))return cs[o]??"";let n=e.subject[t.moment-1];return Oe(t,n,`${Ne[o]}\
 ${w(s.bytes[n])}`)}function hs(t){let{memory:e,moment:s,device:o}=t,n=[D("Running on the GPU"),Ae(t,t.workDuring(t.timeNs,
t.timeNs),"Nothing was running.")];if(!o.bands.length)return[u("h2",{},"No memory data"),v(t.work.length?"Click a kernel\
 for its launch call and range.":"There is nothing to select in this file.")];if(s<0)return[u("h2",{},`Memory ${t.momentLabel}`),
Q($t(t)),v("The timeline no longer holds this moment, but its sites and stacks are exact.")];let r=e.blocksWhere(i=>e.isLive(
i,s)).sort((i,a)=>o.blocks.bytes[a]-o.blocks.bytes[i]);return[u("h2",{},`Memory ${t.momentLabel}`),Q([...$t(t),["Latest \
entry",fs(t)]]),D(`Largest of ${T(r.length,"live block")}`),Ct(r.slice(0,Pt).map(i=>[w(o.blocks.bytes[i]),Oe(t,i)]),r.length,
"None."),...t.work.length?n:[]]}function ds(t,e,s){let{startNs:o,kind:n}=t.process.spans;return t.work.filter(r=>{let i=t.
launchOf(r),a=o[i<0?r:i];return n[r]===5&&a>=e&&a<=s})}function us(t,e){let{memory:s,device:o,process:n}=t,{bytes:r,born:i,
died:a,stream:c,pool:l,stack:f}=o.blocks,h=H(o.blocks,e),m=s.timeOf(i[e]),p=a[e]?s.timeOf(a[e]):n.endNs,x=ds(t,m,p),B=`${i[e]&&
a[e]?"":"at least "}${M(p-m)}`,X=Ut=>N(t.describe(Ut),()=>t.goTo(Ut,{block:e}));return[u("h2",{},"Block"),Q([_("Size",r[e]),
["Site",wt(t,s.siteOf(e))],["Allocated",i[e]?X(i[e]):"before the timeline starts"],["Freed",a[e]?X(a[e]):"never"],["Life\
time",o.hasTime&&o.hasHistory?B:""],["Stream",o.knowsStreams?n.texts[c[e]]:"unknown"],["Pool",n.texts[l[e]]],["Address",
o.hasAddresses&&!ke(h)?gt(h):""]]),D("Allocated at"),kt(t,f[e]),...a[e]?[D("Freed at"),kt(t,o.events.stack[a[e]-1])]:[],
D(`${T(x.length,"kernel")} launched during its life`),Ae(t,x,"None.")]}function ps(t,e){let{texts:s,spans:o,lanes:n}=t.process,
r=t.launchOf(e),i=_t(o.kind[e]),a=t.memory.fullest(t.memory.momentAt(o.startNs[e]-1),t.memory.momentAt(o.startNs[e]+o.lengthNs[e])),
c=r<0?"not in this file":`${t.spanName(r)} at ${M(o.startNs[r])}, on ${n[o.lane[r]].label}`;return[u("h2",{},ls[o.kind[e]]??
"Range"),u("p",{class:"name"},t.spanName(e)),Q([["Started",`${M(o.startNs[e])}, on ${n[o.lane[e]].label}`],["Took",M(o.lengthNs[e])],
["Launched by",i?c:""],["Operator",s[o.operator[e]]],["Range",s[o.range[e]]],...$t(t),...i||!t.memory.count?[]:[_("Its p\
eak",t.memory.levels[a])]]),u("pre",{},s[o.details[e]])]}function bs(t,e,s){let{memory:o}=t,{born:n,died:r}=t.device.blocks,
i=m=>o.bySite(o.byStack(o.blocksWhere(m))),a=i(m=>n[m]>e&&o.isLive(m,s)),c=i(m=>o.isLive(m,e)&&!o.isLive(m,s)),l=i(m=>n[m]>
e&&r[m]>0&&r[m]<=s),f=new Map(a.map(({site:m,bytes:p})=>[m,p]));for(let{site:m,bytes:p}of c)f.set(m,(f.get(m)??0)-p);let h=[
...f].filter(([,m])=>m>0).map(([m,p])=>({site:m,bytes:p}));return[u("h2",{},`From ${t.describe(e)} to ${t.describe(s)} `,
N("zoom",()=>t.show(t.positionOf(e),t.positionOf(s)))),Q([_("Change",o.levels[s]-o.levels[e]),_("Highest",o.levels[o.fullest(
e,s)]),_("Survived",O(a),", allocated here and still live"),_("Freed",O(c),", that was live before"),_("Came and went",O(
l))]),D("Grew"),Rt(t,h.sort((m,p)=>p.bytes-m.bytes),"No site grew."),D("Was freed"),Rt(t,c,"Nothing older was freed."),D(
"Survived"),Rt(t,a,"Nothing that was allocated here.")]}function gs(t,e){let s=t.memory.liveByStack(t.moment).filter(({stack:o})=>t.
process.stacks.site[o]===e).sort((o,n)=>n.bytes-o.bytes);return[u("h2",{},"Site"),u("p",{class:"name"},t.process.sites[e]),
Q([_("Live",O(s),` ${t.momentLabel}, from ${T(s.length,"stack")}`)]),...s.slice(0,3).flatMap(({stack:o,bytes:n,blocks:r})=>[
D(`${w(n)} in ${T(r,"block")}`),kt(t,o)])]}function Me(t){return d.block>=0&&d.block<t.device.blocks.bytes.length?us(t,d.
block):d.span>=0&&d.span<t.process.spans.kind.length?ps(t,d.span):d.site>=0&&d.site<t.process.sites.length?gs(t,d.site):
d.since>=0&&d.since<=t.moment?bs(t,d.since,t.moment):hs(t)}var ys=.003,Te=-1,_e=-2,V={showsAll:!1,focus:[]};function ws(t,e){let s=t.framesOf(e),o=s.filter(n=>V.showsAll||!t.isFolded(
n));return!o.length||t.isNote(s[0])?[t.process.sites[t.process.stacks.site[e]]]:o.reverse().map(n=>t.frameLabel(n))}function Se(t){
return{label:t,bytes:0,matches:!1,site:_e,children:new Map}}function Le(t,e,{stack:s,bytes:o}){let n=t.process.stacks.site[s];
e.bytes+=o,e.matches||=!t.matches||t.matches.stacks[s]===1,e.site===_e?e.site=n:e.site!==n&&(e.site=Te)}function ks(t){let e=Se(
"all live memory");for(let s of t.memory.liveByStack(t.moment)){let o=e;Le(t,e,s);for(let n of ws(t,s.stack)){let r=o.children.
get(n)??Se(n);o.children.set(n,r),Le(t,r,s),o=r}}return e}function xs(t){let e=t;for(let s of V.focus)e=e?.children.get(
s);return e}function Ft(t){let e=ks(t);if(!e.bytes)return v(`Nothing was live ${t.momentLabel}.`);let s=a=>{Object.assign(
V,a);let c=Ft(t);i.replaceWith(c),c.querySelector("button")?.focus({preventScroll:!0})},o=xs(e),n=(a,c,l)=>{let f=`${a.label}\
: ${w(a.bytes)} (${dt(a.bytes,e.bytes)})`,h=a.site===Te?"var(--muted)":t.memory.colorOf(a.site),m=N(f,()=>s({focus:c}),{
class:P({dimmed:!a.matches}),style:`--band:${h}`,"data-bytes":a.bytes}),p=o&&c.length<V.focus.length,x=[...a.children.values()].
filter(E=>p?E.label===V.focus[c.length]:E.bytes>=(o??e).bytes*ys).sort((E,B)=>B.bytes-E.bytes).map(E=>n(E,[...c,E.label],
p?E.bytes:a.bytes));return u("div",{style:`width:${100*a.bytes/l}%`},m,u("div",{class:"children"},...x))},r=N(V.showsAll?
"Fold framework frames":"Show all frames",()=>s({showsAll:!V.showsAll,focus:[]})),i=u("div",{},u("p",{class:"note"},"Cal\
lers are above. Click a frame to widen it. ",r),u("div",{id:"flame"},n(e,[],e.bytes)));return i}function Be(t){if(!t.work.length)return v("This file has no GPU activity. `memprof record` captures it; with a PyTorch s\
napshot, also give `memprof render` a trace of the same run.");let{startNs:e,lengthNs:s,name:o}=t.process.spans,n=d.since>=
0,[r,i]=n?[t.memory.timeOf(d.since),t.timeNs]:t.window.map(l=>t.timeAt(l)),a=new Map;for(let l of t.workDuring(r,i)){let f=a.
get(o[l])??{count:0,totalNs:0,longest:l,runsNow:!1};f.count++,f.totalNs+=s[l],s[l]>s[f.longest]&&(f.longest=l),f.runsNow||=
e[l]<=t.timeNs&&t.timeNs<=e[l]+s[l],a.set(o[l],f)}let c=it("kernels",[...a.values()],[{title:"Total",value:l=>l.totalNs,
show:l=>M(l.totalNs)},{title:"Runs",value:l=>l.count,show:l=>S(l.count)},{title:"Longest",value:l=>s[l.longest],show:l=>M(
s[l.longest])},{title:"Name",value:l=>t.spanName(l.longest),show:l=>N(t.spanName(l.longest),()=>t.selectSpan(l.longest))}],
l=>P({dimmed:t.isSpanDimmed(l.longest),selected:l.runsNow}));return u("div",{},v(`Work in the ${n?"selected span":"windo\
w above"}. Marked rows were running ${t.momentLabel}.`),c)}function Ns(t){return t%2?-(t+1)/2:t/2}function As(t,{columnStart:e,count:s,flags:o}){let n=o&1?new Float64Array(s):new Uint32Array(
s),r=e,i=0;for(let a=0;a<s;a++){let c=0,l=1;for(;t[r]>=128;)c+=(t[r++]-128)*l,l*=128;c+=t[r++]*l,i=o&2?i+Ns(c):c,n[a]=i}
return n}async function Re(t){let e=atob(t),s=new Uint8Array(e.length);for(let c=0;c<e.length;c++)s[c]=e.charCodeAt(c);let o=new Blob(
[s]).stream().pipeThrough(new DecompressionStream("deflate")),n=new Uint8Array(await new Response(o).arrayBuffer()),r=n.
indexOf(0),i=new TextDecoder().decode(n.subarray(0,r)),a=n.subarray(r+1);return JSON.parse(i,(c,l)=>l?.columnStart===void 0?
l:As(a,l))}function Os(t,e){if(/^0x[0-9a-f]{1,16}$/.test(e)){let r=we(e);return i=>{let a=Y(H(t,i),r);return a>=0&&a<Math.max(t.bytes[i],
1)}}let s=e.replace(/^[<>]?=?/,""),o=oe(s);if(o===null)return null;if(e.startsWith(">"))return r=>t.bytes[r]>=o;if(e.startsWith(
"<"))return r=>t.bytes[r]<=o;let n=/[kmgtp]/.test(s)?o/200:0;return r=>Math.abs(t.bytes[r]-o)<=n&&w(t.bytes[r])===w(o)}function $e(t,e){
let s=e.trim().toLowerCase();if(!s)return null;let{frames:o,stacks:n,sites:r}=t.process,{blocks:i}=t.device,a=Os(i,s),c=t.
process.texts.map(m=>!a&&m.toLowerCase().includes(s)),l=new Uint8Array(n.site.length);if(a){for(let m of t.memory.blocksWhere(
a))l[i.stack[m]]=1;return{block:a,stacks:l,texts:c}}let f=r.map(m=>m.toLowerCase().includes(s)),h=m=>c[o.label[m]]||c[o.
name[m]]||c[o.file[m]];for(let m=0;m<l.length;m++)l[m]=f[n.site[m]]||t.framesOf(m).some(h)?1:0;return{block:m=>l[i.stack[m]]===
1,stacks:l,texts:c}}var xt=18,Ms=2e4;function Ss(t,e){let s=[];return t.bytes.forEach((o,n)=>{let r=t.died[n]&&t.died[n]<=e;if(t.born[n]>e||
r)return;let i=H(t,n),a=t.flags[n],c=s.at(-1);c&&c.flags&2&&a&2&&Y(c.address,i)===c.bytes?c.bytes+=o:s.push({address:i,bytes:o,
flags:a,pool:t.pool[n],used:0,blocks:[]})}),s}function Ls(t,e){let{blocks:s}=t.device,o=Ss(t.device.segments,e),n=o.map(
({address:c})=>Tt(c)),r=o.filter(({flags:c})=>c&4),i=(c,l)=>{let f=o[$(n,Tt(c))-1];return f&&Y(f.address,c)<f.bytes?f:r.
find(h=>h.pool===l)??r[0]},a=[...o];for(let c of t.memory.blocksWhere(l=>t.memory.isLive(l,e))){let l=H(s,c),f=s.bytes[c]+
s.padding[c],h=s.pool[c],m=s.plain[c]?void 0:i(l,h);m||(m={address:l,bytes:f,flags:0,pool:h,used:0,blocks:[]},a.push(m));
let p=m.flags&4?m.used:Y(m.address,l);m.blocks.push({block:c,offset:p}),m.used+=f}return a.sort((c,l)=>Y(l.address,c.address))}
function Gt({bytes:t,used:e,flags:s,blocks:o}){return o.length>0&&e<=t/4&&!(s&6)}function Ts(t,e){let o=A(Math.ceil(Math.
sqrt(t.length)),3,22)*e/Math.max(O(t),1),n=0;return t.map(r=>{let i=Math.max(r.bytes*o,4);i<=e&&n%e+i>e&&(n=Math.ceil(n/
e)*e);let a=n;return n+=i+3,{segment:r,start:a,length:i}})}function _s(t,e,s){let o=e.clientWidth,n=Ts(s.slice(0,Ms),o),
r=n[n.length-1],i=new F(e,Math.ceil((r.start+r.length)/o)*xt),a=(l,f,h,m,p)=>{for(let x=f;x<f+h;x=(Math.floor(x/o)+1)*o)
i.box(l,x%o,Math.floor(x/o)*xt+m,Math.min(f+h-x,o-x%o),xt-3-2*m,p)},{bytes:c}=t.device.blocks;for(let{segment:l,start:f,
length:h}of n){a(Gt(l)?"alert":"muted",f,h,0),a("paper",f+1,h-2,1);for(let{block:m,offset:p}of l.blocks){let x=(h-2)/l.bytes,
E=Math.min(c[m]*x,h-2),B=Math.max(E>4?E-1:E,Gt(l)?2:.3),X=m===d.block?"ink":t.memory.colorOf(t.memory.siteOf(m));a(X,f+1+
Math.min(p*x,h-2-B),B,1,ft(t.memory.slotOf[m])?j:1)}}Bs(t,e,n,o)}function Bs(t,e,s,o){let{bytes:n}=t.device.blocks,r=i=>{
let a=Math.floor(i.offsetY/xt)*o+i.offsetX,c=s.find(({start:m,length:p})=>a>=m&&a<=m+p);if(!c)return{};let l=c.segment.bytes/
c.length,f=(a-c.start)*l,h=m=>c.segment.blocks.find(p=>f>=p.offset-m&&f<p.offset+n[p.block]+m);return{segment:c.segment,
block:(h(0)??h(3*l))?.block}};e.onpointerleave=i=>W(i,[]),e.onclick=i=>K({block:r(i).block??-1}),e.onpointermove=i=>{let{
segment:a,block:c}=r(i);if(!a)return W(i,[]);let l=t.device.hasAddresses&&!(a.flags&4)?` at ${gt(a.address)}`:"";W(i,[`${w(
a.bytes)} segment${l}, ${w(a.used)} in use ${t.process.texts[a.pool]}`,c===void 0?"a hole":`${w(n[c])}: ${t.process.sites[t.
memory.siteOf(c)]}`])}}function Rs(t,e){let{kind:s}=t.device.events,o=i=>()=>{let a=e+i;for(;a>0&&a<s.length&&s[a-1]!==3&&
s[a-1]!==4;)a+=i;t.goTo(a)},n=u("input",{type:"range",id:"step",min:0,max:s.length,value:e,"aria-label":"Entry"});n.addEventListener(
"change",()=>t.goTo(Number(n.value)));let r=(i,a,c)=>N(a,c,{id:i,class:""});return u("div",{class:"stepper"},r("back-seg\
ment","« segment",o(-1)),r("back","‹ entry",()=>t.goTo(e-1)),n,r("on","entry ›",()=>t.goTo(e+1)),r("on-segment","se\
gment »",o(1)))}function Ie(t){let e=t.moment<0?t.memory.count:t.moment,s=Ls(t,e),o=u("div",{},...t.memory.count?[Rs(t,
e)]:[]);if(t.moment<0&&o.append(v("The timeline no longer holds the peak, so this is the end of the run.")),!s.length){let f=`\
No memory was reserved ${t.momentLabel}.`;return o.append(v(t.memory.knowsReserved?f:"This file does not tell what was r\
eserved.")),o}let n=O(s),r=s.filter(Gt),i=n-s.reduce((f,{used:h})=>f+h,0),a=r.length?` Red outlines: ${T(r.length,"segme\
nt")} of ${w(O(r))}, pinned by blocks that fill a quarter or less.`:"",c=s.some(({flags:f})=>f&4)?" Where only a pool's \
size is known, its blocks are drawn packed.":"",l=u("canvas",{id:"map","data-bytes":n,role:"img","aria-label":"Segments \
by address"});return o.append(v(`${T(s.length,"segment")} of ${w(n)}; the blank parts, ${w(Math.max(i,0))}, are holes.${a}${c}`),
l),queueMicrotask(()=>l.isConnected&&_s(t,l,s)),o}function $s(t){let{matches:e,memory:s,moment:o}=t;if(!e)return"";let n=o<0?s.liveByStack(o).filter(({stack:a})=>e.stacks[a]):
s.byStack(s.blocksWhere(a=>s.isLive(a,o)&&e.block(a))),r=t.work.filter(a=>!t.isSpanDimmed(a)).length,i=`${w(O(n))} live \
matches`;return r?`${i}, and ${T(r,"kernel")}`:i}function Is(t,e){let s=y("peak");s.textContent=t.device.headline,s.dataset.
bytes=String(t.device.peakBytes),document.documentElement.dataset.theme=d.theme,document.querySelectorAll(".answer").forEach(
(n,r)=>{n.toggleAttribute("hidden",r!==e)});let o={view:e,axis:t.countsEvents?"events":"time",search:d.search};for(let[n,
r]of Object.entries(o))Object.assign(y(n),{value:r});y("axis").toggleAttribute("disabled",!t.device.hasTime||!t.memory.count),
y("viewer").hidden=!t.device.bands.length&&!t.rows.length&&!t.memory.reservedAt(0);for(let n of rt)y(`tab-${n}`).setAttribute(
"aria-pressed",String(n===d.tab))}function Ds(t){let e=document.activeElement?.id,s=[ve,Ft,Ie,Be];y("panel").replaceChildren(
s[Math.max(rt.indexOf(d.tab),0)](t)),y("details").replaceChildren(...Me(t)),y("moment").textContent=t.device.bands.length?
t.momentLabel:"",y("matches").textContent=$s(t),e&&document.getElementById(e)?.focus({preventScroll:!0})}async function Ps(){
let t=await Re(y("payload").textContent??""),e=t.processes.flatMap(f=>f.devices.map(h=>({process:f,device:h}))),s,o=new Set,
n=()=>e[d.view]?d.view:t.start.view,r=()=>{let f=[...o];o=new Set;let h=f.every(m=>m in C);h||Is(s,n()),fe(s),(!h||d.tab===
"kernels")&&Ds(s),document.body.dataset.ready="1"},i=f=>{let{process:h,device:m}=e[n()],p=s?.device!==m;p&&(s=new yt(h,m)),
(f.has("search")||p&&d.search)&&(s.matches=$e(s,d.search),s.memory.dimAllBut(s.matches?.block??null)),!o.size&&f.size&&requestAnimationFrame(
r);for(let x of f)o.add(x)};document.body.classList.add("interactive"),Kt(i);let{fromNs:a,toNs:c,events:l}=t.start;k(location.
hash.length>1?vt():{from:a,to:c,at:l}),i(new Set(["view"])),r(),he(),ye(()=>s),addEventListener("hashchange",()=>k(vt())),
addEventListener("resize",()=>i(new Set(["size"]))),matchMedia("(prefers-color-scheme: dark)").addEventListener("change",
()=>i(new Set(["theme"])))}Ps();
